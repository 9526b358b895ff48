// The only file that includes CLI11, which is slow to compile.
#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <utility>

namespace calve::cli {
namespace {

CLI::Option* Declare(CLI::App& app, const Option& option) {
  if (option.is_positional()) return app.add_option(option.name);
  if (option.value_name.empty()) return app.add_flag(option.name)->disable_flag_override();
  return app.add_option(option.name)->take_all();
}

// CLI11 wants them last first, and would take the word after `--filter=` as its value.
std::vector<std::string> ForParser(const std::vector<std::string>& words) {
  std::vector<std::string> prepared;
  for (const std::string& word : words) {
    const bool has_empty_value = word.starts_with("--") && word.find('=') == word.size() - 1;
    prepared.push_back(word.substr(0, word.size() - (has_empty_value ? 1 : 0)));
    if (has_empty_value) prepared.emplace_back();
  }
  std::ranges::reverse(prepared);
  return prepared;
}

Status Unexpected(const Description& command, const std::string& word) {
  if (!word.starts_with('-')) {
    return Status::Invalid("unexpected argument '", word, "'; quote a value that holds spaces");
  }
  std::vector<std::string> names;
  for (const OptionGroup& group : command.groups) {
    for (const Option& option : group.options) names.push_back(option.name);
  }
  // What follows `=` may be a secret.
  const std::string name = word.substr(0, word.find('='));
  return Status::Invalid(command.name, " has no option ", name, Suggestion(name, names));
}

// For the two faults that CLI11 finds by itself.
Status Mismatched(const Description& command, const std::vector<std::string>& words) {
  for (const OptionGroup& group : command.groups) {
    for (const Option& option : group.options) {
      if (option.is_positional() || !option.value_name.empty()) continue;
      const auto gives_value = [&](const auto& word) {
        return word.starts_with(option.name + '=');
      };
      if (std::ranges::any_of(words, gives_value)) {
        return Status::Invalid(option.name, " takes no value");
      }
    }
  }
  return Status::Invalid(words.back(), " needs a value");
}

Status Apply(const Option& option, const std::vector<std::string>& values) {
  if (values.empty() && option.required) return Status::Invalid(option.name, " is required");
  const bool is_flag = !option.is_positional() && option.value_name.empty();
  // Letting the last of two filters win would give rows that the caller meant to leave out.
  if (values.size() > 1 && !option.repeatable && !is_flag) {
    return Status::Invalid(option.name, " is given more than once");
  }
  for (const std::string& value : values) {
    const Status status = option.set(is_flag ? std::string() : value);
    if (!status.ok()) return Status::Invalid(option.name, ": ", status.message());
  }
  return Status::OK();
}

}  // namespace

arrow::Result<Request> ParseArguments(const Description& command,
                                      const std::vector<std::string>& words) {
  CLI::App app;
  app.allow_extras();
  std::vector<std::pair<const Option*, const CLI::Option*>> declared;
  // Left to CLI11, one of its values such as `[a,b]` would become two.
  const Option* list = nullptr;
  for (const OptionGroup& group : command.groups) {
    for (const Option& option : group.options) {
      if (option.is_positional() && option.repeatable) {
        list = &option;
      } else {
        declared.emplace_back(&option, Declare(app, option));
      }
    }
  }
  try {
    app.parse(ForParser(words));
  } catch (const CLI::CallForHelp&) {
    return Request::kHelp;
  } catch (const CLI::ArgumentMismatch&) {
    return Mismatched(command, words);
  } catch (const CLI::Error&) {
    return Status::Invalid("the command line cannot be understood");
  }
  std::vector<std::string> listed;
  bool has_options_ended = false;
  for (const std::string& word : app.remaining()) {
    if (word == "--" && !std::exchange(has_options_ended, true)) continue;
    const bool is_option = !has_options_ended && word.size() > 1 && word.starts_with('-');
    if (list == nullptr || is_option) return Unexpected(command, word);
    listed.push_back(word);
  }
  if (list != nullptr) ARROW_RETURN_NOT_OK(Apply(*list, listed));
  for (const auto& [option, parsed] : declared) {
    ARROW_RETURN_NOT_OK(Apply(*option, parsed->results()));
  }
  return Request::kRun;
}

}  // namespace calve::cli
