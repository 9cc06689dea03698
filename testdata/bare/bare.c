/* Needs no header and no library, so clang can build it for any machine. */
struct packet { unsigned short kind; long length; };
enum state { IDLE, BUSY = 3 };

struct packet last_packet = {1, 2};
static enum state state = BUSY;
__thread int per_thread;

int handle(struct packet *packet) {
    last_packet = *packet;
    return state++;
}

__attribute__((section(".init.text"))) int set_up(int n) {
    return n + state;
}
