#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cli/arguments.h"

namespace calve::cli {
namespace {

constexpr size_t kWidth = 80;
constexpr size_t kHelpColumn = 26;
constexpr size_t kMostEdits = 2;

// `term`, and beside it `text`, wrapped.
std::string Entry(const std::string& term, std::string_view text) {
  std::string lines;
  std::string line = fmt::format("  {:<{}} ", term, kHelpColumn - 4);
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    const bool beside_long_term = lines.empty() && term.size() > kHelpColumn - 4;
    if (beside_long_term || line.size() + 1 + word.size() > kWidth) {
      line.erase(line.find_last_not_of(' ') + 1);
      lines += line + '\n';
      line.assign(kHelpColumn - 1, ' ');
    }
    line.append(" ").append(word);
  }
  return lines + line + '\n';
}

std::string Term(const Option& option) {
  return fmt::format("{}{}{}{}", option.name, option.value_name.empty() ? "" : " ",
                     option.value_name, option.repeatable ? "..." : "");
}

}  // namespace

std::string ProgramHelp(const std::vector<Description>& commands) {
  std::string help = "calve reads Apache Iceberg tables.\n\nUsage: calve COMMAND [options]\n";
  help += "\nCommands:\n";
  for (const Description& command : commands) {
    help += fmt::format("  {:<13}{}\n", command.name, command.summary);
  }
  help += "\nExamples:\n";
  for (const Description& command : commands) help += "  " + command.examples.front() + '\n';
  return help +
         "\nA table is a folder or a metadata file, as a path or a URI such as\n"
         "s3://lake/db/trips, or it is namespace.table in a catalog.\n"
         "\n'calve COMMAND --help' lists a command's options. 'calve --version' prints the\n"
         "version. The exit status is 0, 1 on failure, or 2 on misuse.\n";
}

std::string CommandHelp(const Description& command) {
  std::string usage;
  std::string details;
  for (const OptionGroup& group : command.groups) {
    details += '\n' + group.title + ":\n";
    for (const Option& option : group.options) {
      details += Entry(Term(option), option.help);
      if (option.required) {
        usage += ' ' + Term(option);
      } else if (option.is_positional()) {
        usage += " [" + Term(option) + ']';
      }
    }
  }
  details += "\nExamples:\n";
  for (const std::string& example : command.examples) details += "  " + example + '\n';
  return fmt::format("{}.\n\nUsage: calve {}{} [options]\n{}", command.summary, command.name, usage,
                     details);
}

std::string Suggestion(std::string_view word, const std::vector<std::string>& choices) {
  const auto distance = [&](const std::string& choice) { return EditDistance(word, choice); };
  const auto nearest = std::ranges::min_element(choices, {}, distance);
  if (nearest == choices.end() || distance(*nearest) > kMostEdits) return "";
  return "; did you mean " + *nearest + '?';
}

}  // namespace calve::cli
