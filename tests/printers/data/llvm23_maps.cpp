// No package has LLVM 23's headers, so these types have only the names and data members of its maps.
#include <cstdint>

#include "stop.h"

namespace llvm {
template <class K, class V> struct Pair { K first; V second; };

template <class K, class V, class Info = void, class Bucket = Pair<K, V>> struct DenseMap {
  Bucket *Buckets;
  uint32_t *Used;
  unsigned NumEntries, NumBuckets;
};

template <class K, class V, unsigned N, class Info = void, class Bucket = Pair<K, V>> struct SmallDenseMap {
  unsigned Small : 1, NumEntries : 31;
  struct InlineRep { alignas(Bucket) char Buckets[sizeof(Bucket) * N]; uint32_t Used[(N + 31) / 32]; };
  struct LargeRep { Bucket *Buckets; uint32_t *Used; unsigned NumBuckets; };
  union { InlineRep Inline; LargeRep Large; } storage;
};

// A layout that no release has.
template <> struct DenseMap<long, long> { Pair<long, long> *Buckets; unsigned NumEntries, NumBuckets; };
}  // namespace llvm

int main() {
  using namespace llvm;
  // An erased entry keeps its key, and a live one may have the key that used to mark an empty bucket.
  Pair<int, int> buckets[64] = {{2, 20}};
  buckets[41] = {0x7fffffff, 10};
  uint32_t used[2] = {0, 1 << 9};
  DenseMap<int, int> map{buckets, used, 1, 64}, miscounted{buckets, used, 2, 64}, empty{};

  SmallDenseMap<int, int, 4> small{1, 1}, grown{0, 1};
  Pair<int, int> inline_buckets[4] = {{2, 20}, {}, {}, {7, 70}};
  std::memcpy(small.storage.Inline.Buckets, inline_buckets, sizeof inline_buckets);
  small.storage.Inline.Used[0] = 1 << 3;
  grown.storage.Large = {buckets, used, 64};

  Pair<long, long> long_buckets[2] = {{2, 20}, {0x7fffffffffffffff, 0}};
  DenseMap<long, long> unknown{long_buckets, 1, 2};
  STOP();
}
