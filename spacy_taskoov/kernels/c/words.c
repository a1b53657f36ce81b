/* Kernels that read words: their hashes, n-grams and relatives, and which are the same. */

#include "call.h"

#define KEPT_ENDS 20 /* As in text/words.py, a very long word is spelled by its two ends. */
#define CLIPPED (2 * KEPT_ENDS)

typedef struct { const uint32_t *codes; Int length; } Word;

static Word word_at(Words words, Int i) {
    return (Word){words.codes + words.edges[i], words.edges[i + 1] - words.edges[i]};
}

static Word clipped_copy(Word word, uint32_t *room) {
    Int length = least(word.length, CLIPPED);
    for (Int i = 0; i < length; i++)
        room[i] = word.codes[i < KEPT_ENDS ? i : word.length - length + i];
    return (Word){room, length};
}

/* How many bytes of a code point's UTF-8 follow the first. */
INLINE int later_bytes(uint32_t code) { return (code >= 0x80) + (code >= 0x800) + (code >= 0x10000); }

/* The byte that has `left` more after it. */
INLINE uint32_t utf8_byte(uint32_t code, int left) {
    uint32_t bits = code >> 6 * left;
    if (code < 0x80) return code;
    return left == later_bytes(code) ? (0xFF80 >> left & 0xFF) | bits : 0x80 | (bits & 63);
}

/* BLAKE2b (RFC 7693), with no key and a digest of 8 bytes. */

static const uint64_t BLAKE_START[8] = {
    0x6A09E667F3BCC908, 0xBB67AE8584CAA73B, 0x3C6EF372FE94F82B, 0xA54FF53A5F1D36F1,
    0x510E527FADE682D1, 0x9B05688C2B3E6C1F, 0x1F83D9ABFB41BD6B, 0x5BE0CD19137E2179,
};
/* For each round, the order in which it reads the block: one hexadecimal digit a step. */
static const uint64_t BLAKE_ORDERS[10] = {
    0x0123456789ABCDEF, 0xEA489FD61C02B753, 0xB8C052FDAE367194, 0x7931DCBE265A40F8,
    0x905724AFE1BC683D, 0x2C6A0B834D75FE19, 0xC51FED4A0763928B, 0xDB7EC13950F4862A,
    0x6FE9B308C2D714A5, 0xA2847615FB9E3CD0,
};

INLINE uint64_t rotated(uint64_t x, int bits) { return x >> bits | x << (64 - bits); }

static void compress(uint64_t state[8], const uint64_t block[16], uint64_t bytes, int is_last) {
    uint64_t v[16];
    UNROLLED for (int i = 0; i < 8; i++) v[i] = state[i], v[8 + i] = BLAKE_START[i];
    v[12] ^= bytes;
    if (is_last) v[14] = ~v[14];
    UNROLLED for (int round = 0; round < 12; round++)
        UNROLLED for (int step = 0; step < 16; step++) {
            int a = step / 2 % 4, slant = step / 8; /* Four columns, and then four diagonals. */
            int b = 4 + (a + slant) % 4, c = 8 + (a + 2 * slant) % 4, d = 12 + (a + 3 * slant) % 4;
            v[a] += v[b] + block[BLAKE_ORDERS[round % 10] >> (60 - 4 * step) & 15];
            v[d] = rotated(v[d] ^ v[a], step % 2 ? 16 : 32);
            v[c] += v[d];
            v[b] = rotated(v[b] ^ v[c], step % 2 ? 63 : 24);
        }
    UNROLLED for (int i = 0; i < 8; i++) state[i] ^= v[i] ^ v[8 + i];
}

static uint64_t utf8_hash(Word word) {
    uint64_t state[8], block[16] = {0}, bytes = 0;
    memcpy(state, BLAKE_START, sizeof state);
    state[0] ^= 0x01010008;
    for (Int i = 0; i < word.length; i++) {
        for (int left = later_bytes(word.codes[i]); left >= 0; left--, bytes++) {
            uint64_t byte = utf8_byte(word.codes[i], left);
            if (bytes && bytes % 128 == 0) {
                compress(state, block, bytes, 0);
                memset(block, 0, sizeof block);
            }
            block[bytes % 128 / 8] |= byte << bytes % 8 * 8;
        }
    }
    compress(state, block, bytes, 1);
    return state[0];
}

static const char *hash_words(Call *call) {
    uint64_t *hashes = call->arrays[1];
    for (Int i = 0; i < SIZE('n'); i++) hashes[i] = utf8_hash(word_at(call->words, i));
    return NULL;
}

/* kernels/hashes.py describes these two. */

static const char *hash_keys(Call *call) {
    const uint64_t base = 0x9E3779B97F4A7C15;
    uint64_t *out = call->arrays[1];
    for (Int i = 0; i < SIZE('n'); i++) {
        Word key = word_at(call->words, i);
        uint64_t hash = 0, factor = 1;
        for (Int j = 0; j < key.length; j++) hash = (hash + key.codes[j] + 1) * base, factor *= base;
        out[2 * i] = hash, out[2 * i + 1] = factor;
    }
    return NULL;
}

/* Hashes are evenly spread, so a few guesses lead close to each, and a binary search does the rest.
 * All take their turns together, so that the CPU waits for memory for many at once. */
static const char *find_hashes(Call *call) {
    const Int *wanted = call->arrays[0], *ascending = call->arrays[1], last = SIZE('s') - 1;
    Int *places = call->arrays[2];
    for (int turn = 0; turn < 4 && last >= 0; turn++)
        for (Int i = 0; i < SIZE('n'); i++) {
            Int at = turn ? places[i] : last / 2;
            at += (Int)(((double)wanted[i] - (double)ascending[at]) * (last / 0x1p64));
            places[i] = at < 0 ? 0 : least(at, last);
        }
    for (Int i = 0; i < SIZE('n') && last >= 0; i++) {
        Int low = places[i] - least(places[i], 3), high = least(places[i] + 4, last);
        if (ascending[low] > wanted[i]) low = 0;
        if (ascending[high] < wanted[i]) high = last;
        for (Int size = high - low + 1; size > 1; size -= size / 2)
            low += (ascending[low + size / 2] <= wanted[i]) * (size / 2);
        places[i] = ascending[low] == wanted[i] ? low : -1;
    }
    return NULL;
}

/* N-grams are found by a 64-bit hash in an open table, whose size is a power of two. */

typedef struct { uint64_t key; Int row; } Slot; /* The row is -1 if the slot is empty. */

INLINE uint64_t extended_key(uint64_t key, uint32_t code) {
    uint64_t mixed = (key + code + 1) * 0x9E3779B97F4A7C15;
    return mixed ^ mixed >> 29;
}

/* The key's slot, or the empty one where it would go. */
INLINE Slot *slot_of(Slot *table, Int size, uint64_t key) {
    Int at = key & (size - 1);
    for (Int tries = 1; table[at].row >= 0 && table[at].key != key && tries < size; tries++)
        at = (at + 1) & (size - 1);
    return table + at;
}

static const char *index_ngrams(Call *call) {
    Int size = SIZE('s');
    REQUIRE(size > SIZE('n') && !(size & (size - 1)));
    for (Int row = 0; row < SIZE('n'); row++) {
        Word gram = word_at(call->words, row);
        uint64_t key = 0;
        for (Int i = 0; i < gram.length; i++) key = extended_key(key, gram.codes[i]);
        *slot_of(call->arrays[1], size, key) = (Slot){key, row};
    }
    return NULL;
}

#define LONGEST_NGRAM 8

/* Arguments: words, table, longest n-gram, rows found, each word's offset. Gives the count. */
static const char *find_ngrams(Call *call) {
    Slot *table = call->arrays[1];
    Int *found = call->arrays[3], *offsets = call->arrays[4], size = SIZE('s'), count = 0;
    REQUIRE(size && !(size & (size - 1)));
    REQUIRE(call->numbers[2] >= 0 && call->numbers[2] <= LONGEST_NGRAM);
    Int longest = (Int)call->numbers[2];
    for (Int word = 0; word < SIZE('n'); word++) {
        uint32_t codes[CLIPPED + 2] = {2}; /* 2 and 3 mark the word's ends. */
        Int length = clipped_copy(word_at(call->words, word), codes + 1).length + 2, grams = 0;
        codes[length - 1] = 3;
        uint64_t keys[(CLIPPED + 2) * LONGEST_NGRAM];
        for (Int first = 0; first < length; first++) {
            uint64_t key = 0;
            for (Int i = first; i < least(first + longest, length); i++) {
                keys[grams++] = key = extended_key(key, codes[i]);
                PREFETCH(table + (key & (size - 1)));
            }
        }
        REQUIRE(count + grams <= SIZE('m'));
        offsets[word] = count;
        for (Int i = 0; i < grams; i++) {
            found[count] = slot_of(table, size, keys[i])->row;
            count += found[count] >= 0;
        }
    }
    call->result = (double)count;
    return NULL;
}

/* Arguments: values, and room for where each distinct one first occurs and for each value's
 * number. Gives the count. */
static const char *number_distinct(Call *call) {
    const Int *values = call->arrays[0];
    Int *firsts = call->arrays[1], *numbers = call->arrays[2], size = 2, count = 0;
    REQUIRE(SIZE('n') < INT32_MAX);
    while (size < 2 * SIZE('n')) size *= 2;
    int32_t *table = scratch(call, size, sizeof(int32_t)); /* 1 + the first place, or 0 if empty. */
    REQUIRE(table);
    for (Int i = 0; i < SIZE('n'); i++) {
        Int at = extended_key(values[i], 0) & (size - 1);
        while (table[at] && values[table[at] - 1] != values[i]) at = (at + 1) & (size - 1);
        if (!table[at]) {
            table[at] = (int32_t)(i + 1);
            numbers[i] = count;
            firsts[count++] = i;
        }
        numbers[i] = numbers[table[at] - 1];
    }
    call->result = (double)count;
    return NULL;
}

/* Relatives are found by binary search among the sorted known words. */

#define LEAST_SHARED 3

typedef struct { Int start, length, row, stem; } Entry; /* `stem`: the last word that it starts with. */
typedef struct { const uint32_t *codes; const Int *heads; Entry *entries; Int count, code_count; } Known;

static Word known_word(const Known *known, Int i) {
    Entry entry = known->entries[i];
    int fits = is_below(entry.start, known->code_count) &&
               is_below(entry.length, known->code_count - entry.start + 1);
    return fits ? (Word){known->codes + entry.start, entry.length} : (Word){known->codes, 0};
}

static Int shared_start(Word a, Word b) {
    Int count = 0, most = least(a.length, b.length);
    while (count < most && a.codes[count] == b.codes[count]) count++;
    return count;
}

/* The word's start as one number. Of two words, the one with the lower number sorts first. */
static Int head_of(Word word) {
    Int head = 0;
    for (int i = 0; i < 7 && i < word.length; i++) {
        head |= least((Int)word.codes[i] + 1, 511) << 9 * (6 - i);
        if (word.codes[i] >= 510) break;
    }
    return head;
}

static Int stem_of(const Known *known, Int i) {
    return is_below(known->entries[i].stem, i) ? known->entries[i].stem : -1;
}

typedef struct { Int head, row; Word word; } Unsorted;

static int sorts_before(Word a, Word b) {
    Int same = shared_start(a, b);
    return same < b.length && (same == a.length || a.codes[same] < b.codes[same]);
}

static int by_spelling(const void *first, const void *second) {
    const Unsorted *a = first, *b = second;
    if (a->head != b->head) return a->head < b->head ? -1 : 1;
    int order = sorts_before(b->word, a->word) - sorts_before(a->word, b->word);
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

/* Arguments: the lengths and rows of some words, their code points, and room for the heads and
 * entries of those words in sorted order. */
static const char *index_words(Call *call) {
    const Int *lengths = call->arrays[0], *rows = call->arrays[1];
    Int *heads = call->arrays[3];
    Known known = {call->arrays[2], heads, call->arrays[4], SIZE('k'), SIZE('c')};
    Unsorted *words = scratch(call, known.count, sizeof(Unsorted));
    REQUIRE(words && longest_of(lengths, known.count, known.code_count) >= 0);
    for (Int i = 0, start = 0; i < known.count; start += lengths[i++]) {
        Word word = {known.codes + start, lengths[i]};
        words[i] = (Unsorted){head_of(word), rows[i], word};
    }
    qsort(words, (size_t)known.count, sizeof(Unsorted), by_spelling);
    for (Int i = 0; i < known.count; i++) {
        Word word = words[i].word;
        Int stem = i - 1, shared = i ? shared_start(word, words[stem].word) : 0;
        while (stem >= 0 && known.entries[stem].length > shared) stem = stem_of(&known, stem);
        heads[i] = words[i].head;
        known.entries[i] = (Entry){word.codes - known.codes, word.length, words[i].row, stem};
    }
    return NULL;
}

/* The place of the first known word that does not sort before this one. */
static Int sorted_place(const Known *known, Word word) {
    Int head = head_of(word), low = 0, high = known->count;
    while (low < high) {
        Int middle = (low + high) / 2;
        int is_before = known->heads[middle] < head;
        if (known->heads[middle] == head) is_before = sorts_before(known_word(known, middle), word);
        low = is_before ? middle + 1 : low;
        high = is_before ? high : middle;
    }
    return low;
}

static void note_relative(Entry entry, Int shared, Int length, Int *row, float *match) {
    *row = entry.row;
    match[0] = (float)shared / length;
    match[1] = (float)shared / entry.length;
    match[2] = shared < 8 ? shared / 8.0f : 1;
}

/* Note the known word that shares the longest start, and the longest one that is a start. */
static void find_two(const Known *known, Word word, Int own_row, Int *rows, float *matches) {
    Int place = sorted_place(known, word), longest = 0, length = 0, stem = -1;
    for (Int i = place ? place - 1 : 0; i < least(place + 2, known->count); i++) {
        Word other = known_word(known, i);
        Int shared = shared_start(word, other);
        int is_better = shared > longest || (shared == longest && other.length < length);
        if (is_better && known->entries[i].row != own_row)
            longest = shared, length = other.length, stem = i;
    }
    if (longest < LEAST_SHARED) return;
    note_relative(known->entries[stem], longest, word.length, rows, matches);
    for (; stem >= 0; stem = stem_of(known, stem)) {
        Entry entry = known->entries[stem];
        int is_copy = entry.length == word.length && stem != place; /* Clipped words can be equal. */
        int is_start = entry.length >= LEAST_SHARED && entry.length <= longest;
        if (is_start && entry.row != own_row && !is_copy) {
            note_relative(entry, entry.length, word.length, rows + 1, matches + 3);
            return;
        }
    }
}

/* Arguments: words, their own rows, zeros for the relatives and the matches, and then heads,
 * entries and code points: of the known words, and of those words spelled backwards. */
static const char *find_relatives(Call *call) {
    const Int *own_rows = call->arrays[1];
    Int *rows = call->arrays[2];
    float *matches = call->arrays[3];
    Known by_start = {call->arrays[6], call->arrays[4], call->arrays[5], SIZE('k'), SIZE('c')};
    Known by_end = {call->arrays[9], call->arrays[7], call->arrays[8], SIZE('k'), SIZE('c')};
    for (Int i = 0; i < SIZE('n'); i++) {
        Word word = word_at(call->words, i);
        Int marks = 0;
        while (marks < word.length && (word.codes[marks] == '#' || word.codes[marks] == '@')) marks++;
        if (marks < word.length) word = (Word){word.codes + marks, word.length - marks};
        if (word.length < LEAST_SHARED) continue;
        uint32_t forwards[CLIPPED], backwards[CLIPPED];
        word = clipped_copy(word, forwards);
        for (Int j = 0; j < word.length; j++) backwards[j] = forwards[word.length - 1 - j];
        Word mirrored = {backwards, word.length};
        find_two(&by_start, word, own_rows[i], rows + 4 * i, matches + 12 * i);
        find_two(&by_end, mirrored, own_rows[i], rows + 4 * i + 2, matches + 12 * i + 6);
    }
    return NULL;
}

const Kernel word_kernels[] = {
    {"hash_words", "wn Qn", hash_words},
    {"hash_keys", "wn Qn2", hash_keys},
    {"find_hashes", "qn qs Qn", find_hashes},
    {"index_ngrams", "wn Qs2", index_ngrams},
    {"find_ngrams", "wn qs2 x Qm Qn", find_ngrams},
    {"number_distinct", "qn Qn Qn", number_distinct},
    {"index_words", "qk qk uc Qk Qk4", index_words},
    {"find_relatives", "wn qn Qn4 Fn43 qk qk4 uc qk qk4 uc", find_relatives},
    {NULL},
};
