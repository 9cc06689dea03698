typedef struct { char name[8]; } label_t;
label_t label = {"bare"};

int measure(label_t *of) {
    return of->name[0];
}
