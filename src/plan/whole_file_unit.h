#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stream/execution.h"
#include "stream/file_bytes.h"
#include "stream/unit.h"

namespace calve::plan {

/// A unit that fetches all of a manifest or a manifest list before it decodes any. Its decoding
/// counts as planning time.
class WholeFileUnit : public stream::Unit {
 public:
  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override;
  const std::string& name() const final { return bytes_.uri(); }

 protected:
  /// `also` is waited for together with the bytes, and may be null.
  WholeFileUnit(const std::string& uri, std::optional<int64_t> recorded_size,
                stream::Execution execution, std::shared_ptr<stream::SharedWork> also = nullptr);

  /// The first step with the file at hand. `file` lives as long as the unit.
  virtual Result<stream::Step> Open(std::string_view file) = 0;
  /// Every later step.
  virtual Result<stream::Step> Continue() { return stream::Done{}; }

  const stream::Execution& execution() const { return execution_; }

 private:
  stream::Execution execution_;
  stream::FileBytes bytes_;
  std::shared_ptr<stream::SharedWork> also_;
  std::shared_ptr<arrow::Buffer> file_;
};

}  // namespace calve::plan
