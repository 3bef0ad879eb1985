// Enough of CUDA C++ to build the kernels for the host.
//
// A block runs either as one thread, which is quick, or as all its threads in turn, each up to its next barrier and in
// alternating order, which exposes a missing barrier.

#define _XOPEN_SOURCE 700
#include <math.h>
#include <string.h>
#include <ucontext.h>

#include <functional>
#include <tuple>
#include <vector>

#define __global__
#define __device__
#define __launch_bounds__(threads)
#define __shared__ static

static struct {
    int x, y, z;
} threadIdx, blockIdx, blockDim;
static int failed_line;
#undef assert
#define assert(condition) ((condition) ? (void)0 : (void)(failed_line = __LINE__))

// UBSan calls this after printing what it has found.
extern "C" void __ubsan_on_report() { failed_line = -1; }

static inline int min(int a, int b) { return a < b ? a : b; }
static inline int max(int a, int b) { return a > b ? a : b; }

static ucontext_t scheduler;
static std::vector<ucontext_t> fibers;
static std::function<void()> running;
static int finished;

static void __syncthreads() {
    if (blockDim.x > 1) swapcontext(&fibers[threadIdx.x], &scheduler);
}

static void run_block() {
    constexpr int STACK = 1 << 16;
    static std::vector<char> stacks;
    threadIdx.x = finished = 0;
    if (blockDim.x == 1) return running();
    fibers.resize(blockDim.x);
    stacks.resize(blockDim.x * STACK);
    for (int thread = 0; thread < blockDim.x; ++thread) {
        getcontext(&fibers[thread]);
        fibers[thread].uc_stack.ss_sp = &stacks[thread * STACK];
        fibers[thread].uc_stack.ss_size = STACK;
        fibers[thread].uc_link = &scheduler;
        makecontext(&fibers[thread], [] { running(), ++finished; }, 0);
    }
    for (int round = blockIdx.x; !finished; ++round)
        for (int turn = 0; turn < blockDim.x; ++turn) {
            threadIdx.x = round % 2 ? blockDim.x - 1 - turn : turn;
            swapcontext(&scheduler, &fibers[threadIdx.x]);
        }
    assert(finished == blockDim.x);  // Or some threads missed a barrier.
}

// The next parameter in a launch's buffer, aligned as the GPU would have it.
template <class T>
static T parameter(const char* buffer, size_t& offset) {
    T value;
    offset = (offset + alignof(T) - 1) / alignof(T) * alignof(T);
    memcpy(&value, buffer + offset, sizeof(T));
    offset += sizeof(T);
    return value;
}

// Gives the line of a failed assertion, -1 for undefined behaviour, or 0.
template <class... Parameters>
static int launch(void (*kernel)(Parameters...), const int* grid, int threads, const char* buffer, size_t size) {
    size_t offset = 0;
    std::tuple<Parameters...> arguments{parameter<Parameters>(buffer, offset)...};
    failed_line = 0;
    assert(offset == size);
    running = [&] { std::apply(kernel, arguments); };
    blockDim.x = threads;
    for (blockIdx.z = 0; blockIdx.z < grid[2]; ++blockIdx.z)
        for (blockIdx.y = 0; blockIdx.y < grid[1]; ++blockIdx.y)
            for (blockIdx.x = 0; blockIdx.x < grid[0] && !failed_line; ++blockIdx.x) run_block();
    return failed_line;
}

#define EXPORT(name, kernel)                                                                      \
    extern "C" int launch_##name(const int* grid, int threads, const char* buffer, size_t size) { \
        return launch(kernel, grid, threads, buffer, size);                                       \
    }
