#pragma once

#include <string>

#include "store/request.h"

namespace calve::store {

// The XML of one ListObjectsV2 page of the bucket kept in `folder`.
std::string ListObjects(const std::string& folder, const Fields& query);

}  // namespace calve::store
