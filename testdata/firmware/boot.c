volatile int ticks;
int work(int);

__attribute__((section(".boot"))) void reset(void) {
    for (;;) ticks = work(ticks);
}
