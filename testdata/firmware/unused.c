/* The linker discards two of these, whose addresses then start at zero. */
volatile int noise;
#define CHURN noise++; noise ^= 3; noise += 7; noise *= 5;

void long_and_unused(void) { CHURN CHURN CHURN CHURN CHURN CHURN CHURN CHURN CHURN CHURN CHURN CHURN }
void short_and_unused(void) {}
int kept(int n) { return n + noise; }
