/* Editors re-save a file without touching its declaration, so the bytes are believed before it.
 * libxml2 believes the declaration, and so is only ever given UTF-8 without one. */
#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <strings.h>

#include "base/list.h"
#include "base/utf.h"
#include "manifest/loader.h"

#define NO_BREAK_SPACE "\xC2\xA0"
#define EBCDIC_DECLARATION "\x4C\x6F\xA7\x94"

enum {
    MAX_DECLARATION = 512
};

typedef struct encoding_name {
    char text[48];
} encoding_name;

static bool starts_with(const char *bytes, size_t length, const char *prefix)
{
    return length >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

static bool names_family(const char *name, const char *family)
{
    return strncasecmp(name, family, strlen(family)) == 0;
}

static int line_at(const char *text, size_t offset)
{
    int line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    return line;
}

/* UTF-16 or UTF-32, told by a byte order mark or by the zeros around a first ASCII character. */
static const char *wide_encoding(const char *bytes, size_t length)
{
    if (length < 4)
        return NULL;
    bool little_mark = starts_with(bytes, length, "\xFF\xFE");
    if (little_mark || (bytes[0] && !bytes[1]))
        return bytes[2] || bytes[3] ? "UTF-16LE" : "UTF-32LE";
    if (!bytes[0] && !bytes[1])
        return "UTF-32BE";
    return !bytes[0] || starts_with(bytes, length, "\xFE\xFF") ? "UTF-16BE" : NULL;
}

/* The `encoding` of an XML declaration at the start of `bytes`, or "". */
static encoding_name declared_encoding(const char *bytes, size_t length)
{
    char head[MAX_DECLARATION] = "";
    memcpy(head, bytes, length < sizeof head ? length : sizeof head - 1);
    const char *start = head + strspn(head, PL_UTF8_MARK PL_XML_SPACE);
    const char *end = strstr(start, "?>");
    const char *value = strstr(start, "encoding");
    encoding_name name = {""};
    if (!starts_with(start, strlen(start), "<?xml") || !end || !value || value > end)
        return name;
    value += strlen("encoding");
    value += strspn(value, "=\"'" PL_XML_SPACE);
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(value, "\"'?/" PL_XML_SPACE), value);
    return name;
}

/* Returns -ENOTSUP for an unknown encoding, or -EILSEQ with the text before the fault in *out. */
static int convert(const char *encoding, const char *bytes, size_t length, pl_buffer *out)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return -ENOTSUP;
    char *in = (char *)bytes;
    int status = 0;
    while (length && !status) {
        size_t room = length + 16;
        char *to = pl_buffer_reserve(out, room);
        if (!to) {
            status = -ENOMEM;
            break;
        }
        if (iconv(converter, &in, &length, &to, &room) == (size_t)-1 && errno != E2BIG)
            status = -EILSEQ;
        out->length = (size_t)(to - out->data);
    }
    iconv_close(converter);
    return status;
}

static bool decode_as(pl_loader *loader, const char *encoding, const char *bytes, size_t length,
                      pl_buffer *text)
{
    int status = convert(encoding, bytes, length, text);
    if (status == -ENOTSUP)
        pl_loader_error(loader, 1, "unknown encoding \"%s\"; save the file as UTF-8", encoding);
    if (status == -EILSEQ)
        pl_loader_error(loader, line_at(pl_buffer_text(text), text->length),
                        "this line is not valid %s", encoding);
    return status == 0;
}

static bool decode_wide(pl_loader *loader, const char *encoding, const char *bytes, size_t length,
                        pl_buffer *text)
{
    if (!decode_as(loader, encoding, bytes, length, text))
        return false;
    encoding_name declared = declared_encoding(pl_buffer_text(text), text->length);
    bool agrees = strncasecmp(declared.text, encoding, strlen("UTF-16")) == 0 ||
                  strcasestr(declared.text, "UCS") || names_family(declared.text, "Unicode");
    if (*declared.text && !agrees)
        pl_loader_warn(loader, 1, "the file declares %s, but is %s", declared.text, encoding);
    return true;
}

static bool decode_ebcdic(pl_loader *loader, const char *bytes, size_t length, pl_buffer *text)
{
    if (!decode_as(loader, "IBM037", bytes, length, text))
        return false;
    encoding_name declared = declared_encoding(pl_buffer_text(text), text->length);
    text->length = 0;
    return decode_as(loader, *declared.text ? declared.text : "IBM037", bytes, length, text);
}

/* The length of the valid UTF-8 that `bytes` starts with. */
static size_t valid_prefix(const char *bytes, size_t length, bool *beyond_ascii)
{
    size_t offset = 0;
    while (offset < length) {
        uint32_t character;
        size_t size = (unsigned char)bytes[offset] < 0x80
                          ? 1
                          : pl_utf8_decode(bytes + offset, length - offset, &character);
        if (!size)
            break;
        *beyond_ascii |= size > 1;
        offset += size;
    }
    return offset;
}

static bool decode_narrow(pl_loader *loader, const char *bytes, size_t length, pl_buffer *text)
{
    encoding_name declared = declared_encoding(bytes, length);
    const char *name = declared.text;
    bool says_utf8 = !*name || names_family(name, "UTF-8") || names_family(name, "UTF8");
    bool says_wide = names_family(name, "UTF-16") || names_family(name, "UTF-32") ||
                     names_family(name, "Unicode") || strcasestr(name, "UCS");
    bool says_western = strcasecmp(name, "ISO-8859-1") == 0 || strcasestr(name, "1252") ||
                        strcasestr(name, "ASCII");
    bool beyond_ascii = false;
    size_t valid = valid_prefix(bytes, length, &beyond_ascii);

    /* Western text is next to never valid UTF-8 by accident. */
    bool plainly_utf8 =
        pl_utf8_mark_size(bytes, length) || (says_western && beyond_ascii && valid == length);
    if (!says_utf8 && !says_wide && !plainly_utf8)
        return decode_as(loader, name, bytes, length, text);
    if (valid == length) {
        if (!says_utf8)
            pl_loader_warn(loader, 1, "the file declares %s, but is UTF-8", name);
        pl_buffer_append(text, bytes, length);
        return true;
    }
    if (beyond_ascii) {
        pl_loader_error(loader, line_at(bytes, valid), "this line is not valid UTF-8");
        return false;
    }
    pl_loader_warn(loader, line_at(bytes, valid),
                   "this line is not valid UTF-8, so the file is read as Windows-1252; "
                   "save it as UTF-8 or declare its encoding");
    return decode_as(loader, "WINDOWS-1252", bytes, length, text);
}

/* Drops byte order marks and the padding that old tools leave at the end, and ends lines in LF. */
static void tidy(pl_buffer *text)
{
    const char dos_end_of_file = '\x1A';
    char *data = text->data;
    size_t end = text->length;
    while (end && (data[end - 1] == '\0' || data[end - 1] == dos_end_of_file))
        end--;
    size_t from = 0;
    while (from < end && pl_utf8_mark_size(data + from, end - from))
        from += strlen(PL_UTF8_MARK);
    text->length = 0;
    for (; from < end; from++) {
        if (data[from] != '\r')
            data[text->length++] = data[from];
        else if (from + 1 == end || data[from + 1] != '\n')
            data[text->length++] = '\n';
    }
}

static void blank_declaration(pl_loader *loader, pl_buffer *text)
{
    size_t start = strspn(pl_buffer_text(text), PL_XML_SPACE);
    if (!starts_with(pl_buffer_text(text) + start, text->length - start, "<?xml"))
        return;
    char *end = strchr(text->data + start, '>');
    if (!end || end[-1] != '?')
        return;
    if (start)
        pl_loader_warn(loader, line_at(text->data, start),
                       "the XML declaration should be the first thing in the file");
    for (char *at = text->data + start; at <= end; at++)
        *at = *at == '\n' ? '\n' : ' ';
}

/* Past the comment, CDATA section or instruction that starts here; `at` if none does. */
static char *skip_unparsed(char *at)
{
    static const char *const brackets[][2] = {{"<!--", "-->"}, {"<![CDATA[", "]]>"}, {"<?", "?>"}};
    for (size_t i = 0; i < PL_COUNT(brackets); i++) {
        if (strncmp(at, brackets[i][0], strlen(brackets[i][0])) == 0) {
            char *end = strstr(at + strlen(brackets[i][0]), brackets[i][1]);
            return end ? end + strlen(brackets[i][1]) : at + strlen(at);
        }
    }
    return at;
}

/* XML pasted from a web page is indented with no-break spaces. Those in values are kept. */
static void replace_no_break_spaces(pl_loader *loader, char *text)
{
    const char *first = NULL;
    bool in_tag = false;
    for (char *at = text; (at = strpbrk(at, "<>\"'\xC2"));) {
        char *closing = in_tag && (*at == '"' || *at == '\'') ? strchr(at + 1, *at) : NULL;
        char *next = closing ? closing + 1 : skip_unparsed(at);
        if (next != at) {
            at = next;
            continue;
        }
        if (strncmp(at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0) {
            memset(at, ' ', strlen(NO_BREAK_SPACE));
            first = first || !in_tag ? first : at;
        }
        in_tag = *at == '<' || (in_tag && *at != '>');
        at++;
    }
    if (first)
        pl_loader_warn(loader, line_at(text, (size_t)(first - text)),
                       "a tag has a no-break space (U+00A0) where XML needs a plain one");
}

bool pl_loader_decode(pl_loader *loader, const char *bytes, size_t length, pl_buffer *text)
{
    const char *wide = wide_encoding(bytes, length);
    bool decoded;
    if (wide)
        decoded = decode_wide(loader, wide, bytes, length, text);
    else if (starts_with(bytes, length, EBCDIC_DECLARATION))
        decoded = decode_ebcdic(loader, bytes, length, text);
    else
        decoded = decode_narrow(loader, bytes, length, text);
    loader->out_of_memory |= text->failed;
    if (!decoded || text->failed)
        return false;

    tidy(text);
    blank_declaration(loader, text);
    if (strstr(pl_buffer_text(text), NO_BREAK_SPACE))
        replace_no_break_spaces(loader, text->data);
    if (strspn(pl_buffer_text(text), PL_XML_SPACE) < text->length)
        return true;
    pl_loader_error(loader, 1, "the file is empty");
    return false;
}
