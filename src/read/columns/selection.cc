#include "read/columns/selection.h"

#include <algorithm>

namespace calve::read {

Selection Selection::TakeFront(int64_t size) {
  Selection front{size, size, picks, base};
  if (!is_all()) {
    front.count = std::lower_bound(picks, picks + count, base + size) - picks;
    picks += front.count;
  }
  total -= size;
  count -= front.count;
  base += static_cast<uint32_t>(size);
  return front;
}

}  // namespace calve::read
