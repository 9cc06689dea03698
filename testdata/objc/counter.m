__attribute__((objc_root_class))
@interface Counter {
    Class isa;
    long unsigned int total;
}
- (int)add:(int)amount;
+ (int)limit;
@end

@implementation Counter
- (int)add:(int)amount { return total += amount; }
+ (int)limit { return 10; }
@end

struct tally { struct mark { int at; } first; } objc_tally;

int run(int n) { return n + objc_tally.first.at; }
