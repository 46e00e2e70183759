#pragma once

// A 2D array of bytes. Its offsets count along its rows, so a range takes up to three copies.

#include <algorithm>

#include "executor/calls/contents.hpp"

namespace memcert::stress {

inline std::array<std::size_t, buffer_count> array_width{};

inline gpuArray_t array_of(unsigned number) { return static_cast<gpuArray_t>(buffer.at(number)); }

inline void allocate_array(const Step& step) {
  constexpr std::size_t narrow = 1024;
  const std::size_t width = step.bytes <= narrow * most_array_extent ? std::min(step.bytes, narrow) : most_array_extent;
  gpuArray_t made = nullptr;
  MUST(gpuMallocArray(&made, {{width, (step.bytes + width - 1) / width, 0}, gpuArrayFormatUnsignedInt8}));
  buffer[step.buffer] = made;
  array_width[step.buffer] = width;
}

inline void free_array(const Step& step) { MUST(gpuFreeArray(array_of(step.buffer))); }

// The rest of the first row, the whole rows, and the start of the last. A copy's width is also the linear pitch.
template <typename Copy>
void for_array_rows(unsigned number, std::size_t offset, void* linear, std::size_t bytes, Copy copy) {
  const std::size_t row = array_width[number];
  for (std::size_t done = 0; done < bytes;) {
    const std::size_t x = (offset + done) % row;
    const std::size_t width = std::min(bytes - done, row - x);
    const std::size_t height = width == row ? (bytes - done) / row : 1;
    copy(static_cast<char*>(linear) + done, x, (offset + done) / row, width, height);
    done += width * height;
  }
}

inline void write_array(void* from, const Step& step, bool in_stream) {
  gpuArray_t to = array_of(step.buffer);
  for_array_rows(
      step.buffer, step.offset, from, step.bytes,
      [&](void* linear, std::size_t x, std::size_t y, std::size_t width, std::size_t height) {
        if (in_stream) {
          MUST(gpuMemcpy2DToArrayAsync(to, x, y, linear, width, width, height, memcpy_kind(step), stream[step.stream]));
        } else {
          MUST(gpuMemcpy2DToArray(to, x, y, linear, width, width, height, memcpy_kind(step)));
        }
      });
}

inline void read_array(void* to, unsigned number, std::size_t offset, const Step& step, bool in_stream) {
  gpuArray_t from = array_of(number);
  for_array_rows(number, offset, to, step.bytes,
                 [&](void* linear, std::size_t x, std::size_t y, std::size_t width, std::size_t height) {
                   if (in_stream) {
                     MUST(gpuMemcpy2DFromArrayAsync(linear, width, from, x, y, width, height, memcpy_kind(step),
                                                    stream[step.stream]));
                   } else {
                     MUST(gpuMemcpy2DFromArray(linear, width, from, x, y, width, height, memcpy_kind(step)));
                   }
                 });
}

inline void copy_to_array(const Step& step) { write_array(copied_at(step.source, step.source_offset), step, false); }
inline void copy_to_array_async(const Step& step) {
  write_array(copied_at(step.source, step.source_offset), step, true);
}
inline void copy_from_array(const Step& step) {
  read_array(range_of(step), step.source, step.source_offset, step, false);
}
inline void copy_from_array_async(const Step& step) {
  read_array(range_of(step), step.source, step.source_offset, step, true);
}

inline void fill_array(const Step& step) { write_array(Staging(step.bytes, pattern_of(step)).data(), step, false); }

inline void fill_array_async(const Step& step) {
  const Staging host(step.bytes, pattern_of(step));
  write_array(host.data(), step, true);
  MUST(gpuStreamSynchronize(stream[step.stream]));
}

inline void verify_array(const Step& step) {
  const Staging host(step.bytes);
  read_array(host.data(), step.buffer, step.offset, step, false);
  expect_pattern(host.data(), step);
}

inline void verify_array_async(const Step& step) {
  const Staging host(step.bytes);
  read_array(host.data(), step.buffer, step.offset, step, true);
  MUST(gpuStreamSynchronize(stream[step.stream]));
  expect_pattern(host.data(), step);
}

inline void check_residue_in_array(const Step& step) {
  const Staging host(step.bytes);
  read_array(host.data(), step.buffer, step.offset, step, false);
  expect_no_residue(host.data(), step.bytes, step.owner);
}

}  // namespace memcert::stress
