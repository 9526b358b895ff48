#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "format/content_file.h"

namespace calve::task {

/// Equal for delete files of the same content, partition and key.
std::string DeleteScope(const format::ContentFile& file);

/// The delete files of a task, in order. A plain value.
///
/// A streaming writer's deletes each reach all older data, so that lists of their own would grow as
/// the square of the table. A list therefore keeps long runs of files as places in a pool that
/// tasks share, and a reader can deal with each file of a pool once.
class DeleteList {
 public:
  using value_type = format::ContentFilePtr;
  /// Files of one `DeleteScope`, by rising sequence number. None is a deletion vector.
  using Pool = std::shared_ptr<const std::vector<value_type>>;

  struct Run {
    /// Null for files that the list holds itself, which may be of any kinds.
    Pool pool;
    size_t begin = 0;
    size_t end = 0;
  };

  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = DeleteList::value_type;
    using difference_type = std::ptrdiff_t;
    using pointer = const value_type*;
    using reference = const value_type&;

    Iterator() = default;
    Iterator(const DeleteList* list, size_t run);

    reference operator*() const { return rest_.front(); }
    Iterator& operator++() {
      rest_ = rest_.subspan(1);
      if (rest_.empty()) *this = Iterator(list_, run_ + 1);
      return *this;
    }
    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator& other) const {
      return run_ == other.run_ && rest_.size() == other.rest_.size();
    }

   private:
    const DeleteList* list_ = nullptr;
    size_t run_ = 0;
    std::span<const value_type> rest_;
  };

  void push_back(value_type file);
  /// Adds the files of a pool's run, if it has any. A few are copied rather than shared.
  void Append(const Run& run);

  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, runs_.size()}; }
  bool empty() const { return runs_.empty(); }
  size_t size() const;
  const value_type& front() const { return FilesOf(runs_.front()).front(); }
  /// Its own memory, without that of pools and files.
  int64_t bytes() const;

  /// None is empty.
  const std::vector<Run>& runs() const { return runs_; }
  std::span<const value_type> FilesOf(const Run& run) const {
    return std::span(run.pool ? *run.pool : own_).subspan(run.begin, run.end - run.begin);
  }

  DeleteList OfKind(format::Content content) const;

 private:
  std::vector<Run> runs_;
  std::vector<value_type> own_;
};

}  // namespace calve::task
