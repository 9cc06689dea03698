int kept(int);

static int tripled(int n) {
    return n * 3;
}

int work(int n) {
    return tripled(n) + kept(n);
}
