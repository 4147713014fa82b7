// The debuggers stop at the trap, in the frame that has the variables.
#define STOP() __builtin_trap()

#include <cstring>
#include <new>

// A T whose every byte is `byte`, as if it had never been initialised.
template <class T> T &filled(unsigned char byte, std::size_t size = sizeof(T)) {
  return *static_cast<T *>(std::memset(::operator new(size), byte, size));
}
