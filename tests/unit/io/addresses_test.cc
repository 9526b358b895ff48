#include "io/http/addresses.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <thread>
#include <vector>

namespace calve::io {
namespace {

// No connection is made to these.
Addresses Knowing(const std::vector<std::string>& known) {
  Addresses addresses([known](const std::string&, const std::string&) { return known; });
  EXPECT_EQ(addresses.Next(0), "");
  addresses.NoteReached(0, "store", known[0]);
  while (addresses.Next(0).empty()) std::this_thread::yield();
  return addresses;
}

TEST(Addresses, TakeTurnsUntilTheyAreStale) {
  Addresses addresses = Knowing({"127.0.0.1", "127.0.0.2", "::1"});
  EXPECT_THAT((std::vector{addresses.Next(1), addresses.Next(1), addresses.Next(1)}),
              testing::ElementsAre("127.0.0.2", "[::1]", "127.0.0.1"));
  EXPECT_EQ(addresses.Next(61), "");
}

TEST(Addresses, AreLeftToLibcurlOnceOneFails) {
  Addresses addresses = Knowing({"127.0.0.1", "127.0.0.2"});
  addresses.NoteUnreachable(1);
  addresses.NoteReached(2, "store", "127.0.0.1");
  EXPECT_EQ(addresses.Next(2), "");
}

TEST(Addresses, ComeFromTheResolver) {
  EXPECT_THAT(Addresses::AskResolver("localhost", "127.0.0.1"), testing::Contains("127.0.0.1"));
}

}  // namespace
}  // namespace calve::io
