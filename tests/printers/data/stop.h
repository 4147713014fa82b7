// The debuggers stop at the trap, in the frame that has the variables.
#define STOP() __builtin_trap()
// The same, with pointers in $rdi, $rsi, $rdx, $rcx and $rbx, where they can be found without debug information.
#define STOP_HOLDING(di, si, dx, cx, bx) asm volatile("ud2" : : "D"(di), "S"(si), "d"(dx), "c"(cx), "b"(bx) : "memory")

#include <cstring>
#include <new>

// A T whose every byte is `byte`, as if it had never been initialised.
template <class T> T &filled(unsigned char byte, std::size_t size = sizeof(T)) {
  return *static_cast<T *>(std::memset(::operator new(size), byte, size));
}
