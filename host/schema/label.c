#include "schema/label.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

pl_label pl_label_literal(const char *text)
{
    return (pl_label){.text = text, .english = text};
}

static const char *user_languages(void)
{
    static const char *const variables[] = {"LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG", NULL};
    for (const char *const *variable = variables; *variable; variable++) {
        const char *value = getenv(*variable);
        if (value && *value)
            return value;
    }
    return "";
}

pl_label pl_label_translated(const pl_translation *translations, uint32_t count)
{
    pl_label label = {.translations = translations, .translation_count = count};
    label.text = pl_label_in(&label, user_languages());
    label.english = pl_label_in(&label, "");
    return label;
}

/* Whether the two agree up to the first of `ends` in each. POSIX writes "_" for XML's "-". */
static bool agree_until(const char *locale, const char *culture, const char *ends)
{
    size_t length = strcspn(locale, ends);
    if (length != strcspn(culture, ends))
        return false;
    for (size_t i = 0; i < length; i++) {
        bool separators = strchr("-_", locale[i]) && strchr("-_", culture[i]);
        if (!separators && pl_ascii_lower(locale[i]) != pl_ascii_lower(culture[i]))
            return false;
    }
    return length > 0;
}

static const char *find_translation(const pl_label *label, const char *locale)
{
    static const char *const culture_then_language[] = {":.@", ":.@-_"};
    for (size_t pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < label->translation_count; i++) {
            if (agree_until(locale, label->translations[i].culture, culture_then_language[pass]))
                return label->translations[i].text;
        }
    }
    return NULL;
}

const char *pl_label_in(const pl_label *label, const char *languages)
{
    if (!label->translation_count)
        return label->text;
    while (*languages) {
        const char *text = find_translation(label, languages);
        if (text)
            return text;
        languages += strcspn(languages, ":");
        languages += *languages == ':';
    }
    const char *english = find_translation(label, "en-US");
    return english ? english : label->translations[0].text;
}
