// A driver library whose functions are written in Python. `EXPORTS` lists them, each as `RELAY(name)`.
//
// They take only integers and pointers, so one signature with enough parameters passes any call on.

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k

extern "C" {
int PyGILState_Ensure();
void PyGILState_Release(int);
void PyErr_Fetch(void**, void**, void**);
void PyErr_Restore(void*, void*, void*);

struct Target {
    int (*function)(PARAMETERS);
    bool in_python;
};

static int relay(const Target& target, PARAMETERS) {
    if (!target.function) return 0;
    if (!target.in_python) return target.function(ARGUMENTS);
    // A destructor may call the driver while an exception is on its way.
    void *type, *value, *trace;
    const int state = PyGILState_Ensure();
    PyErr_Fetch(&type, &value, &trace);
    const int status = target.function(ARGUMENTS);
    PyErr_Restore(type, value, trace);
    PyGILState_Release(state);
    return status;
}

#define RELAY(name)   \
    Target to_##name; \
    int name(PARAMETERS) { return relay(to_##name, ARGUMENTS); }
EXPORTS

int copy_at_once(void* target, const void* source, size_t size) { return memcpy(target, source, size), 0; }

int cuGetProcAddress_v2(const char* name, void** found, int, unsigned long long, int* missing) {
    char newer[256];
    snprintf(newer, sizeof newer, "%s_v2", name);
    void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (!(*found = dlsym(library, newer))) *found = dlsym(library, name);
    if (missing) *missing = !*found;
    return 0;
}
}
