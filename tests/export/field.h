/* What cli/tests/export/field.rs does with each exported header. It prints only what goes wrong. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <uhmm.h>
#include <unistd.h>

#define EXPECT(name, condition) ((condition) ? (void)0 : (void)printf("%s: %s\n", name, #condition))

/* The lowest bit of a table's first word, of its last, and of one between. */
static inline void change_table(const char *name, const void *table, size_t size, int (*self_test)(void))
{
    const uintptr_t start = (uintptr_t)table, page = start - start % (uintptr_t)sysconf(_SC_PAGESIZE);
    volatile unsigned char *bytes = (unsigned char *)start;
    if (mprotect((void *)page, start - page + size, PROT_READ | PROT_WRITE | PROT_EXEC)) abort();
    for (size_t half = 0; half <= 2; half++) {
        const size_t place = (size / 4 - 1) * half / 2 * 4;
        bytes[place] ^= 1;
        EXPECT(name, !self_test());
        bytes[place] ^= 1;
    }
    EXPECT(name, self_test());
}

static inline size_t read_image(const char *path, uint32_t *words, size_t size)
{
    FILE *file = fopen(path, "rb");
    if (!file) abort();
    size = fread(words, 1, size, file);
    fclose(file);
    return size;
}

static inline void seal(uint32_t *words, size_t count)
{
    uint32_t crc = ~0u;
    for (size_t k = 0; k + 1 < count; k++) {
        crc ^= words[k];
        for (int bit = 0; bit < 32; bit++) crc = crc >> 1 ^ 0xedb88320u * (crc & 1);
    }
    words[count - 1] = ~crc;
}

/* The words before an image's first section. */
#define HEADER 20

/* Memory that ends where any access faults. */
#define ROOM (1u << 18)
static inline void *before_a_wall(int which, size_t size)
{
    static unsigned char *walls[3];
    if (!walls[which]) {
        walls[which] = (unsigned char *)mmap(NULL, 256 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + ROOM;
        if (mprotect(walls[which] - ROOM, ROOM, PROT_READ | PROT_WRITE)) abort();
    }
    return memset(walls[which] - size, 0, size);
}

#define READING before_a_wall(2, 256)
#define PUSHES(name, kind, ...) \
    struct name##_##kind *stream = before_a_wall(1, sizeof *stream); \
    for (int t = 0; t < 10; t++) name##_##kind##_push(stream, __VA_ARGS__);
#define RUN_FILTER(name, NAME, input) { PUSHES(name, filter, input) name##_filter_skip(stream, 9); }
#define RUN_DECODER(name, NAME, input) \
    { uint8_t states[NAME##_LAG + 1]; uhmm_decided decided; \
      PUSHES(name, decoder, input, states, &decided) \
      EXPECT(#name, name##_decoder_state(stream) < NAME##_STATES); \
      if (name##_decoder_flush(stream, states, &decided) == UHMM_OK) \
          for (size_t k = 0; k < decided.count; k++) EXPECT(#name, states[k] < NAME##_STATES); }
#define RUN_MONITOR(name, NAME, input) { uhmm_alarm alarm; PUSHES(name, monitor, input, &alarm) }
#define RUN_BANK(name, NAME, input) { uhmm_pick pick; PUSHES(name, bank, input) name##_bank_pick(stream, &pick); }
#define RUN_SPOTTER(name, NAME, input) { uhmm_event event; PUSHES(name, spotter, input, &event) }
#define RUN_LEARNER(name, NAME, input) \
    { PUSHES(name, learner, input, 0) name##_learner_commit(stream, before_a_wall(2, 4 * NAME##_IMAGE_WORDS)); }

/* Offers a model its own image: whole, damaged, and then with changes that the checksum has been made to agree with. */
static inline void try_updates(const char *path, uhmm_status (*use)(const void *, size_t), void (*run)(void),
    int (*self_test)(void))
{
    static uint32_t valid[ROOM / 4];
    const size_t size = read_image(path, valid, sizeof valid), count = size / 4;
    uint32_t *image = (uint32_t *)memcpy(before_a_wall(0, size), valid, size);
    EXPECT(path, self_test());
    EXPECT(path, use(image, size) == UHMM_OK && self_test());
    EXPECT(path, use(valid, size + 64) == UHMM_OK && use(NULL, 0) == UHMM_OK);
    EXPECT(path, use(image, size - 1) == UHMM_ERROR_CUT_OFF && use(image, 0) == UHMM_ERROR_CUT_OFF);
    EXPECT(path, use((char *)image + 1, size - 1) == UHMM_ERROR_POINTER);
    image[count / 2 + 10] ^= 4;
    EXPECT(path, use(image, size) == UHMM_ERROR_DAMAGED);
    image[1]++;
    EXPECT(path, use(image, size) == UHMM_ERROR_STALE);
    /* Each section in turn grows by two words. */
    for (size_t word = 4, end = HEADER; word < HEADER; word++) {
        uint32_t *longer = (uint32_t *)memcpy(before_a_wall(0, size + 8), valid, size);
        end += valid[word];
        memcpy(longer + end + 2, valid + end, size - 4 * end);
        longer[word] += 2;
        longer[end] = longer[end + 1] = 0x00ff00ffu;
        seal(longer, count + 2);
        if (use(longer, size + 8) == UHMM_OK) run();
        use(NULL, 0);
    }
    const char *more = getenv("UHMM_UPDATES");
    int taken = 0;
    for (int attempt = more ? atoi(more) : 600; attempt > 0; attempt--) {
        memcpy(image, valid, size);
        for (int changes = 1 + rand() % 2; changes > 0; changes--) {
            /* Sizes are small numbers, so those are changed the most. */
            size_t place = (size_t)rand() % count;
            for (int tries = rand() % 12; tries > 0 && image[place] >> 24; tries--) place = (size_t)rand() % count;
            const uint32_t others[] = {image[place] ^ 1u << rand() % 32, image[place] + (1u << 8 * (rand() % 4)), 0, ~0u,
                                       0x7f800000u, 0x80000000u, (uint32_t)rand()};
            image[place] = others[rand() % 7];
        }
        seal(image, count);
        if (use(image, size) == UHMM_OK) {
            taken++;
            run();
            use(NULL, 0);
        }
    }
    EXPECT(path, taken > 10 && self_test());
}
