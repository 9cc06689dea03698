// Alone in its unit: gdb loads main's unit unasked, which would hide a bad index.
int run(int);

int main(int argc, char **) { return run(argc); }
