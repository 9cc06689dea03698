/* Only this unit has these names, so only the index can lead gdb to them. */
struct opaque { short unsigned int secret; long double weight; };
typedef int (*callback_t)(struct opaque *);

static struct opaque storage = {9, 1.5};
struct opaque *the_opaque = &storage;
callback_t leaf_callback;
int renamed(void) __asm__("renamed_in_assembler");

int leaf_function(int n) {
    return n * storage.secret;
}

int renamed(void) { return 11; }

/* A linker may fold these two, and discard the third. */
int twin_one(int n) { return n * 77 + 5; }
int twin_two(int n) { return n * 77 + 5; }
int never_called(int n) { return n - 1; }

int (*keep[])(int) = {leaf_function, twin_one, twin_two};
__attribute__((constructor)) static void touch(void) { leaf_callback = (callback_t)(void *)keep[storage.secret & 1]; }
