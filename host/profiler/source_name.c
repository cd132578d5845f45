#include "profiler/source_name.h"

#include <string.h>

#include "base/text.h"

#define KEYWORD "function"

typedef struct span {
    const char *start, *end;
} span;

static bool is_word_byte(char byte)
{
    char lower = pl_ascii_lower(byte);
    return (lower >= 'a' && lower <= 'z') || (byte >= '0' && byte <= '9') || byte == '_';
}

static bool is_name_byte(char byte)
{
    return is_word_byte(byte) || byte == '.' || byte == ':';
}

static bool is_quote(char byte)
{
    return byte == '"' || byte == '\'';
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

static const char *skip_blanks_back(const char *line, const char *end)
{
    while (end > line && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    return end;
}

/* From an opening quote to its closing one, or to the end of the line. */
static const char *string_end(const char *quote)
{
    const char *at = quote + 1;
    while (*at && *at != '\n' && *at != *quote)
        at += *at == '\\' && at[1] ? 2 : 1;
    return at;
}

static bool is_keyword(const char *line, const char *at)
{
    return strncmp(at, KEYWORD, strlen(KEYWORD)) == 0 && !is_word_byte(at[strlen(KEYWORD)]) &&
           (at == line || !is_word_byte(at[-1]));
}

/* Returns the keyword, or NULL. *enclosing is the innermost bracket that is open there, or NULL. */
static const char *find_keyword(const char *line, const char **enclosing)
{
    const char *open[16];
    size_t depth = 0;
    for (const char *at = line; *at && *at != '\n'; at++) {
        if (is_keyword(line, at)) {
            *enclosing = depth ? open[depth - 1] : NULL;
            return at;
        }
        if (is_quote(*at) && !is_quote(*(at = string_end(at))))
            break;
        if ((*at == '(' || *at == '{') && depth < sizeof open / sizeof *open)
            open[depth++] = at;
        else if ((*at == ')' || *at == '}') && depth)
            depth--;
    }
    return NULL;
}

/* The name that ends before `end`, with its indexes, as in `routes["GET /"]`. */
static span name_before(const char *line, const char *end)
{
    end = skip_blanks_back(line, end);
    const char *start = end;
    while (start > line) {
        const char *bracket = start[-1] == ']' ? memrchr(line, '[', (size_t)(start - line)) : NULL;
        if (!bracket && !is_name_byte(start[-1]))
            break;
        start = bracket ? bracket : start - 1;
    }
    while (start < end && (*start == '.' || *start == ':')) /* a method of an expression */
        start++;
    return (span){start, end};
}

static bool append(pl_buffer *out, span text)
{
    pl_buffer_append(out, text.start, (size_t)(text.end - text.start));
    return text.end > text.start;
}

/* A first argument that is a string says which callback it is: perf.on("unload", ...). */
static bool append_callback(pl_buffer *out, const char *line, const char *parenthesis)
{
    if (!append(out, name_before(line, parenthesis)))
        return false;
    const char *argument = skip_blanks(parenthesis + 1);
    if (is_quote(*argument))
        pl_buffer_printf(out, "(%.*s)", (int)(string_end(argument) - argument - 1), argument + 1);
    pl_buffer_append_text(out, " callback");
    return true;
}

bool pl_source_name(const char *source, int line_number, pl_buffer *out)
{
    const char *line = source;
    for (int number = 1; number < line_number; number++) {
        if (!(line = strchr(line, '\n')))
            return false;
        line++;
    }
    const char *enclosing;
    const char *keyword = find_keyword(line, &enclosing);
    if (!keyword)
        return false;
    span declared = {.start = skip_blanks(keyword + strlen(KEYWORD))};
    for (declared.end = declared.start; is_name_byte(*declared.end);)
        declared.end++;
    if (append(out, declared))
        return true;
    const char *before = skip_blanks_back(line, keyword);
    if (before > line && before[-1] == '=')
        return append(out, name_before(line, before - 1));
    return enclosing && *enclosing == '(' && append_callback(out, line, enclosing);
}
