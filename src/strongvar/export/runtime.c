#include <math.h>
#include <string.h>
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#endif

static double sv_finite(double x) { return isfinite(x) ? x : (double)NAN; }

static double sv_divide(double a, double b) { return b != 0.0 ? sv_finite(a / b) : (double)NAN; }

static double sv_fill(double x, double otherwise) { return isnan(x) ? otherwise : x; }

static double sv_larger(double a, double b) { return a > b ? a : b; }

static double sv_require(int broken, double value, const char *message, const char **fault) {
    if (broken) *fault = message;
    return value;
}

// How many of a few cuts are at or below x.
static long long sv_count(double x, const double *cuts, int size) {
    long long count = 0;
    for (int at = 0; at < size; at++) count += cuts[at] <= x;
    return count;
}

// How many of many rising cuts are at or below x.
static long long sv_interval(double x, const double *cuts, long size) {
    long low = 0;
    for (; size > 1; size -= size / 2) low += cuts[low + size / 2 - 1] <= x ? size / 2 : 0;
    return low + (cuts[low] <= x);
}

static long long sv_find_whole(long long key, const long long *keys, const long long *cells, long size, long long other) {
    long low = 0;
    for (; size > 1; size -= size / 2) low += keys[low + size / 2] <= key ? size / 2 : 0;
    return keys[low] == key ? cells[low] : other;
}

// Where the key is among sorted texts, or -1.
static long sv_position(const char *key, const char *const *keys, long size) {
    for (long low = 0; low < size;) {
        long middle = (low + size) / 2;
        int order = (unsigned char)key[0] - (unsigned char)keys[middle][0];
        if (!order && !(order = strcmp(key, keys[middle]))) return middle;
        if (order < 0) size = middle;
        else low = middle + 1;
    }
    return -1;
}

static long long sv_find_text(const char *key, const char *const *keys, const long long *cells, long size, long long other) {
    long at = sv_position(key, keys, size);
    return at < 0 ? other : cells[at];
}

// The bytes of the blank that the text starts with, or 0.
static size_t sv_blank(const char *text) {
    if (*text == ' ' || *text == '\t' || *text == '\r' || *text == '\n') return 1;
    if (text[0] == '\302' && text[1] == '\240') return 2;
    return text[0] == '\343' && text[1] == '\200' && text[2] == '\200' ? 3 : 0;
}

// Without the blanks at its ends. A text that is longer than any level becomes one that is no level either.
static const char *sv_trim(const char *text, char *buffer, size_t room) {
    size_t size = 0, blank;
    if (!text) return "";
    while ((blank = sv_blank(text)) != 0) text += blank;
    for (size_t at = 0; text[at]; at += blank ? blank : 1)
        if (!(blank = sv_blank(text + at))) size = at + 1;
    if (size >= room) return "\377";
    if (!text[size]) return text;
    memcpy(buffer, text, size);
    buffer[size] = 0;
    return buffer;
}

static const char *sv_lower(const char *text, char *buffer, size_t room) {
    size_t size = 0;
    for (; *text && size + 1 < room; text++) buffer[size++] = *text >= 'A' && *text <= 'Z' ? (char)(*text + 32) : *text;
    buffer[size] = 0;
    return buffer;
}

// With a plain space for each no-break one.
static const char *sv_spaced(const char *text, char *buffer, size_t room) {
    size_t size = 0;
    for (; *text && size + 1 < room; text++, size++) {
        buffer[size] = *text;
        if (text[0] == '\302' && text[1] == '\240') buffer[size] = ' ', text++;
    }
    buffer[size] = 0;
    return buffer;
}

// A numeral without needless zeros. Any other text as it is.
static const char *sv_bare(const char *text, char *buffer, size_t room) {
    size_t sign = *text == '-', start = sign, point = sign, end;
    while (text[point] >= '0' && text[point] <= '9') point++;
    end = point + (text[point] == '.');
    while (text[end] >= '0' && text[end] <= '9') end++;
    if (point == sign || text[end] || end >= room) return text;
    while (start + 1 < point && text[start] == '0') start++;
    while (end > point && (text[end - 1] == '0' || end - 1 == point)) end--;
    buffer[0] = '-';
    memcpy(buffer + sign, text + start, end - start);
    buffer[sign + end - start] = 0;
    return buffer;
}

// Adds a character to the latest `width` bytes, and marks the terms that those now end with.
static void sv_slide(const char *sign, const char *const *terms, unsigned char *found, long count, char *window, size_t width) {
    size_t step = strlen(sign);
    for (size_t at = 0; at < step; at++) {
        memmove(window, window + 1, width - 1);
        window[width - 1] = sign[at];
    }
    for (long at = 0; at < count; at++) {
        size_t size = strlen(terms[at]);
        if (!memcmp(window + width - size, terms[at], size)) found[at] = 1;
    }
}

// Which terms the text holds, between two "_" and with each character of `from` changed to that of `to`.
static const unsigned char *sv_scan(const char *text, const char *const *from, const char *const *to, long changes,
                                    const char *const *terms, unsigned char *found, long count, char *window, size_t width) {
    memset(found, 0, (size_t)count);
    memset(window, 0, width);
    sv_slide("_", terms, found, count, window, width);
    while (*text) {
        char sign[5] = {0};
        long at;
        size_t size = 0;
        do sign[size++] = *text++;
        while (size < 4 && ((unsigned char)*text & 0xC0) == 0x80);
        at = sv_position(sign, from, changes);
        sv_slide(at < 0 ? sign : to[at], terms, found, count, window, width);
    }
    sv_slide("_", terms, found, count, window, width);
    return found;
}
