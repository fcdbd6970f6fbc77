// Pools a contiguous map with many channels.
//
// Taking each sweep through all the channels reads scraps of every plane, and waits on memory for
// each. A batch takes a few planes through many sweeps instead, so they stay in the cache while the
// next few are fetched.
#pragma once

#include "cpu_layouts.h"

namespace bcsr::cpu {

// Consecutive sweeps over one image.
template <typename T, bool kMax>
class Batch {
 public:
  using Layout = Planes<T, kMax>;
  using Pool = typename Layout::Pool;

  static bool suits(const Problem& p) { return p.channels >= 4 * kPlaneGroup; }

  Batch() { entries_.reserve(kCapacity); }

  bool accepts(const T* image) const {
    return entries_.empty() || (image == image_ && entries_.size() < kCapacity);
  }

  // Takes the arguments of Layout::pool.
  void add(const Sweep<T>& sweep, Pool pooling, const T* image, int64_t first) {
    entries_.push_back({sweep, pooling, first, samples_});
    image_ = image;
    samples_ += sweep.size;
  }

  // Pools the sweeps and empties the batch, which must hold at least one.
  void flush(const Problem& p, T* output, int32_t* winners) {
    // Memory is fastest when read in order. So if there is a quad of samples for each cache line of
    // a plane, the quads prefetch the whole of the next planes, each its own part.
    const bool dense = 4 * p.pixels() <= samples_ * kLineElements;
    const int64_t step = (4 * p.pixels() + samples_ - 1) / samples_;
    Layout::for_each_group(p, 0, p.channels, [&](int group, int planes, int64_t ahead) {
      for (const Entry& entry : entries_) {
        const auto pool = [&](auto prefetch_input) {
          Layout::pool_group(
              p, entry.sweep, entry.pooling, image_, entry.first, group, planes, output, winners,
              [&](int c, int i, int64_t pixel) {
                prefetch_input(image_ + c * p.pixels(), i, pixel);
                prefetch(output + entry.first + i, (c + kPlaneGroup) * p.cells());
              });
        };
        if (dense) {
          pool([&](const T* plane, int i, int64_t) {
            prefetch(plane, ahead + (entry.samples_before + i) / 4 * step);
          });
        } else {
          pool([&](const T* plane, int, int64_t pixel) {
            Layout::prefetch_rows(p, plane + pixel, ahead);
          });
        }
      }
    });
    entries_.clear();
    samples_ = 0;
  }

 private:
  static constexpr size_t kCapacity = 64;  // Their tables fit the L2 cache.
  static constexpr int64_t kLineElements = 64 / sizeof(T);

  struct Entry {
    Sweep<T> sweep;
    Pool pooling;
    int64_t first, samples_before;
  };

  std::vector<Entry> entries_;
  const T* image_ = nullptr;
  int64_t samples_ = 0;
};

}  // namespace bcsr::cpu
