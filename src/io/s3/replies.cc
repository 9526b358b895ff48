#include "io/s3/replies.h"

#include <arrow/util/uri.h>

#include <algorithm>
#include <pugixml.hpp>

#include "io/http/message.h"

namespace calve::io {

S3Error ParseS3Error(std::string_view body) {
  pugi::xml_document document;
  if (!document.load_buffer(body.data(), body.size())) return {};
  const pugi::xml_node error = document.child("Error");
  return {error.child_value("Code"), error.child_value("Message"), error.child_value("Region"),
          ParseCount(error.child_value("ActualObjectSize"))};
}

Result<S3ListPage> ParseS3ListPage(std::string_view body) {
  pugi::xml_document document;
  const bool parsed = document.load_buffer(body.data(), body.size());
  const pugi::xml_node result = document.child("ListBucketResult");
  if (!parsed || !result) return Status::IOError("the reply is not a listing of a bucket");

  S3ListPage page;
  const bool escaped = std::string_view(result.child_value("EncodingType")) == "url";
  for (const pugi::xml_node object : result.children("Contents")) {
    std::string key = object.child_value("Key");
    if (escaped) {
      std::ranges::replace(key, '+', ' ');
      key = arrow::util::UriUnescape(key);
    }
    page.keys.push_back(std::move(key));
  }
  if (result.child("IsTruncated").text().as_bool()) {
    page.next_token = result.child_value("NextContinuationToken");
    if (page.next_token.empty()) {
      return Status::IOError("the listing is incomplete, and does not say where it goes on");
    }
  }
  return page;
}

}  // namespace calve::io
