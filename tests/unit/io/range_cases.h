#pragma once

#include <arrow/buffer.h>

#include <string>
#include <vector>

#include "io/blocking.h"
#include "support/results.h"

namespace calve::test {

inline constexpr std::string_view kDigits = "0123456789";

/// What every store must answer, for an object that holds kDigits and for one that is empty.
inline void ExpectRightRanges(io::Store& store, const std::string& digits,
                              const std::string& empty) {
  struct Case {
    io::ByteRange range;
    std::string bytes;
    int64_t offset;
  };
  constexpr int64_t kTail = io::ByteRange::kTail;
  constexpr int64_t kToEnd = io::ByteRange::kToEnd;
  for (const auto& [range, bytes, offset] : std::vector<Case>{{{0, kToEnd}, "0123456789", 0},
                                                              {{7, kToEnd}, "789", 7},
                                                              {{10, kToEnd}, "", 10},
                                                              {{0, 1}, "0", 0},
                                                              {{2, 3}, "234", 2},
                                                              {{8, 50}, "89", 8},
                                                              {{10, 5}, "", 10},
                                                              {{99, 5}, "", 10},
                                                              {{4, 0}, "", 4},
                                                              {{kTail, 0}, "", 10},
                                                              {{kTail, 4}, "6789", 6},
                                                              {{kTail, 50}, "0123456789", 0}}) {
    SCOPED_TRACE(testing::Message() << range.length << " bytes at " << range.offset);
    const io::ReadResult read = Ok(io::StartRead(store, digits, range).get());
    EXPECT_EQ(read.bytes->ToString(), bytes);
    EXPECT_EQ(read.offset, offset);
    EXPECT_EQ(read.object_size, 10);
    const io::ReadResult nothing = Ok(io::StartRead(store, empty, range).get());
    EXPECT_EQ(nothing.bytes->size(), 0);
    EXPECT_EQ(nothing.object_size, 0);
  }
}

/// The bytes go straight into the caller's memory, which the store no longer holds at the callback.
inline void ExpectDestinationIsUsedAndReleased(io::Store& store, const std::string& digits) {
  std::string memory = "......";
  auto destination = arrow::MutableBuffer::Wrap(memory.data(), memory.size());
  const std::weak_ptr<arrow::Buffer> watched = destination;
  std::promise<bool> released;
  store.Read({digits, {2, 3}, std::move(destination)}, [&](Result<io::ReadResult> result) {
    result = Status::Cancelled("dropped");
    released.set_value(watched.expired());
  });
  EXPECT_TRUE(released.get_future().get());
  EXPECT_EQ(memory, "234...");
}

}  // namespace calve::test
