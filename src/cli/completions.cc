#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/command.h"
#include "cli/supervisor.h"
#include "cli/values.h"

// Scripts that complete calve's command line, written from the descriptions that parse it.
namespace calve::cli {
namespace {

using Descriptions = std::vector<Description>;

std::vector<Option> OptionsOf(const Description& command) {
  std::vector<Option> options;
  for (const OptionGroup& group : command.groups) {
    options.insert(options.end(), group.options.begin(), group.options.end());
  }
  options.push_back({"--help", "", "List the options"});
  return options;
}

// Parted by spaces. Empty where the value is not one of a few words.
std::string ChoicesOf(const Option& option) {
  const auto* offered = option.set.target<Offering>();
  return offered != nullptr ? fmt::to_string(fmt::join(offered->words, " ")) : "";
}

bool TakesPath(const Option& option) {
  const std::string& name = option.is_positional() ? option.name : option.value_name;
  return name == "FILE" || name == "PATH" || name == "DIR" || name == "TABLE";
}

// The first clause of a help text, with a backslash before each of `special`.
std::string Hint(std::string_view help, std::string_view special) {
  std::string hint;
  for (const char letter : help.substr(0, std::min(help.find(" ("), help.find(". ")))) {
    if (special.find(letter) != std::string_view::npos) hint += '\\';
    hint += letter;
  }
  return hint;
}

std::string BashScript(const Descriptions& commands) {
  std::vector<std::string> names;
  std::string options;
  std::string values;
  for (const Description& command : commands) {
    names.push_back(command.name);
    std::string flags;
    std::string valued;
    int place = 0;
    for (const Option& option : OptionsOf(command)) {
      std::string key = option.name;
      if (option.is_positional()) {
        key = option.repeatable ? "[0-9]*" : std::to_string(++place);
      } else {
        (option.value_name.empty() ? flags : valued) += option.name + ' ';
      }
      const std::string choices = ChoicesOf(option);
      if (choices.empty() && !TakesPath(option)) continue;
      values += fmt::format("    {}/{}) {} ;;\n", command.name, key,
                            choices.empty() ? "compopt -o default" : "words='" + choices + "'");
    }
    options += fmt::format("    {}) flags='{}' valued=' {}' ;;\n", command.name, flags, valued);
  }
  return fmt::format(R"sh(_calve() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} flags= valued= words= option= joined= place=1 word
  if ((COMP_CWORD == 1)); then
    COMPREPLY=($(compgen -W '{} --help --version' -- "$current"))
    return
  fi
  case ${{COMP_WORDS[1]}} in
{}  esac
  # bash cuts words at = and :, which are then words of their own.
  for word in "${{COMP_WORDS[@]:2:COMP_CWORD-2}}"; do
    if [[ $word == [=:] ]]; then [[ $option ]] || joined=1
    elif [[ $option || $joined ]]; then option= joined=
    elif [[ $valued == *" $word "* ]]; then option=$word
    elif [[ $word != -* ]]; then ((++place))
    fi
  done
  [[ $current == = ]] && current=
  if [[ $joined ]]; then compopt -o default
  elif [[ ! $option && $current == -* ]]; then words=$flags$valued
  else case ${{COMP_WORDS[1]}}/${{option:-$place}} in
{}  esac fi
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -F _calve calve
)sh",
                     fmt::join(names, " "), options, values);
}

std::string ZshSpec(const Option& option) {
  const std::string choices = ChoicesOf(option);
  const std::string action = !choices.empty()    ? '(' + choices + ')'
                             : TakesPath(option) ? "_files"
                                                 : " ";
  const char* repeats = option.repeatable ? "*" : "";
  if (option.is_positional()) return fmt::format("{}:{}:{}", repeats, option.name, action);
  const std::string hint = Hint(option.help, "[]\"$`\\");
  if (option.value_name.empty()) return fmt::format("{}[{}]", option.name, hint);
  return fmt::format("{}{}=[{}]:{}:{}", repeats, option.name, hint, Hint(option.value_name, ":"),
                     action);
}

std::string ZshScript(const Descriptions& commands) {
  std::string names;
  std::string cases;
  for (const Description& command : commands) {
    names += fmt::format("      \"{}:{}\"\n", command.name, Hint(command.summary, "\"$`\\"));
    cases += fmt::format("    {}) _arguments -S", command.name);
    for (const Option& option : OptionsOf(command)) {
      cases += fmt::format(" \\\n      \"{}\"", ZshSpec(option));
    }
    cases += " ;;\n";
  }
  return fmt::format(R"sh(#compdef calve
_calve() {{
  if ((CURRENT == 2)); then
    local -a names=(
{}    )
    _describe command names
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
# The first where this is a file in $fpath, and the second where it is sourced.
if [[ $funcstack[1] == _calve ]]; then _calve "$@"; else compdef _calve calve; fi
)sh",
                     names, cases);
}

std::string FishScript(const Descriptions& commands) {
  std::string script = R"sh(function __calve_in --argument-names name least_words
    set -l words (commandline -opc | string match -v -- '-*')
    test "$words[2]" = $name; and test (count $words) -ge $least_words
end
complete -c calve -e
complete -c calve -f
)sh";
  for (const Description& command : commands) {
    script += fmt::format("complete -c calve -n __fish_use_subcommand -a {} -d '{}'\n",
                          command.name, Hint(command.summary, "'\\"));
    int words_before = 2;
    for (const Option& option : OptionsOf(command)) {
      const std::string choices = ChoicesOf(option);
      std::string how = TakesPath(option) ? " -F" : "";
      if (!choices.empty()) how = " -a '" + choices + "'";
      const int least_words = option.is_positional() ? words_before++ : 2;
      if (!option.is_positional()) {
        if (!option.value_name.empty()) how += TakesPath(option) ? " -r" : " -x";
        how += fmt::format(" -l {} -d '{}'", option.name.substr(2), Hint(option.help, "'\\"));
      }
      if (how.empty()) continue;
      script += fmt::format("complete -c calve -n '__calve_in {} {}'{}\n", command.name,
                            least_words, how);
    }
  }
  return script;
}

class CompletionsCommand final : public Command {
 public:
  explicit CompletionsCommand(const Descriptions& commands) : commands_(commands) {}

  Description Describe() override {
    const Option shell{
        .name = "SHELL",
        .help =
            "bash, zsh or fish. Add 'source <(calve completions bash)' to ~/.bashrc; the like to "
            "~/.zshrc, after compinit; or 'calve completions fish | source' to config.fish",
        .set = StoreChoice<Writer>(
            write_, {{"bash", BashScript}, {"zsh", ZshScript}, {"fish", FishScript}}),
        .required = true};
    return {"completions",
            "Print a script with which a shell completes calve's options",
            {{"Arguments", {shell}}},
            {"calve completions bash > calve.bash"}};
  }

  Status Run(Supervisor& supervisor) override { return supervisor.Print(write_(commands_)); }

 private:
  using Writer = std::string (*)(const Descriptions&);

  const Descriptions& commands_;
  Writer write_ = nullptr;
};

}  // namespace

std::unique_ptr<Command> MakeCompletionsCommand(const std::vector<Description>& commands) {
  return std::make_unique<CompletionsCommand>(commands);
}

}  // namespace calve::cli
