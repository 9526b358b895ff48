// The only file that includes CLI11, which is slow to compile.
#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <utility>

namespace calve::cli {
namespace {

CLI::Option* Declare(CLI::App& app, const Option& option) {
  if (option.is_positional()) {
    CLI::Option* declared = app.add_option(option.name);
    return option.repeatable ? declared->take_all()->allow_extra_args() : declared;
  }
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
  try {
    for (const OptionGroup& group : command.groups) {
      for (const Option& option : group.options) {
        declared.emplace_back(&option, Declare(app, option));
      }
    }
    app.parse(ForParser(words));
  } catch (const CLI::CallForHelp&) {
    return Request::kHelp;
  } catch (const CLI::Error& error) {
    return Status::Invalid(error.what());
  }
  for (const std::string& word : app.remaining()) {
    if (word != "--") return Unexpected(command, word);
  }
  for (const auto& [option, parsed] : declared) {
    ARROW_RETURN_NOT_OK(Apply(*option, parsed->results()));
  }
  return Request::kRun;
}

}  // namespace calve::cli
