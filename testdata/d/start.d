module start;

import pk.shapes;

int main() { return run(2); }
