#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
    void *library = dlopen(arguments[count - 1], RTLD_NOW);
    int (*print_all)(void) = library ? (int (*)(void))dlsym(library, "print_all") : 0;
    if (print_all) return print_all();
    fputs(dlerror(), stderr);
    return 1;
}
