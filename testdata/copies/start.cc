int first(int), second(int), third(int);

int main(int count, char **) { return first(count) + second(count) + third(count) == 0; }
