#include "launch/compile.hpp"

#include <iostream>
#include <optional>
#include <span>
#include <utility>

#include <fmt/core.h>
#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/file.hpp>

#include "base/process.hpp"
#include "base/terminal.hpp"
#include "launch/scratch_folder.hpp"
#include "launch/skim.hpp"
#include "rewrite/mirror.hpp"
#include "rewrite/plan.hpp"
#include "survey/report.hpp"
#include "survey/state.hpp"

namespace pprofkit::instrument {
namespace {

// Builds the mirror, leaving out the probes that the compiler rejects and noting why in the plan.
class EditedCompilation {
 public:
  EditedCompilation(const CommandLine& command, const Preprocessed& unit, Plan& plan,
                    const std::filesystem::path& folder)
      : command_(command), plan_(plan), mirror_(command, unit, folder), trial_object_(folder / "trial.o") {}

  int run(const Invocation& original) {
    const base::ProcessResult first = attempt(plan_.inserted_probes(), {"-o", object()});
    if (first.status == 0) {
      std::cout << first.output;
      std::cerr << mirror_.unmirror(first.errors);
      note_bypassed_files();
      return 0;
    }
    // If the fault is the user's, this shows it in the very words of the normal build.
    const int status = first.signal != 0 ? first.status : run_as_is(original);
    if (status != 0) {
      return status;
    }
    // An interrupted search must not leave an object that lacks probes and looks up to date.
    remove_product(object());
    if (!find_accepted_probes()) {
      return run_as_is(original);
    }
    const int final_status = attempt(plan_.inserted_probes(), {"-w", "-o", object()}).status;
    note_bypassed_files();
    return final_status;
  }

 private:
  std::string object() const { return command_.resolve(command_.output_for(*command_.find(Role::source))); }

  base::ProcessResult attempt(const std::vector<Probe>& probes, const std::vector<std::string>& flags) const {
    mirror_.write(probes);
    auto words = mirror_.compiler_arguments();
    append(words, flags);
    return base::run_process({.arguments = words, .directory = command_.directory});
  }

  std::optional<std::string> error_with(const std::vector<Probe>& probes) const {
    const base::ProcessResult result = attempt(probes, {"-w", "-o", trial_object_});
    return result.status == 0 ? std::nullopt : std::optional(mirror_.unmirror(first_error(result.errors)));
  }

  // True if the probes that are left compile together. Warnings are off: a probe may cause one, and the
  // original has shown its own.
  bool find_accepted_probes() {
    std::vector<Probe*> probes;
    for (Probe& probe : plan_.probes) {
      if (probe.is_inserted()) {
        probes.push_back(&probe);
      }
    }
    auto error = error_with(plan_.inserted_probes());
    if (error && !error_with({})) {
      isolate(probes, *error);
      leave_out_with_coroutines(probes);
      error = error_with(plan_.inserted_probes());
    }
    for (Probe* probe : probes) {
      if (error && probe->is_inserted()) {
        probe->failure = "the edited copy of its file does not compile: " + *error;
      }
    }
    return !error;
  }

  // A coroutine that is not followed would leave its other probes open on a thread that it has left.
  static void leave_out_with_coroutines(const std::vector<Probe*>& probes) {
    for (Probe* coroutine : probes) {
      if (coroutine->kind != Kind::coroutine || coroutine->rejection.empty()) {
        continue;
      }
      const std::string reason = "it is a coroutine whose suspensions do not compile with a probe: " +
                                 std::exchange(coroutine->rejection, "");
      for (Probe* probe : probes) {
        if (probe->file == coroutine->file && probe->offset == coroutine->offset) {
          probe->failure = reason;
        }
      }
    }
  }

  // The group is known to fail.
  void isolate(std::span<Probe*> group, const std::string& error) {
    if (group.size() == 1) {
      group.front()->rejection = error;
      return;
    }
    const std::size_t middle = group.size() / 2;
    for (const std::span<Probe*> half : {group.first(middle), group.subspan(middle)}) {
      std::vector<Probe> probes;
      for (const Probe* probe : half) {
        probes.push_back(*probe);
      }
      if (const auto half_error = error_with(probes)) {
        isolate(half, *half_error);
      }
    }
  }

  void note_bypassed_files() {
    const std::set<std::string> files = mirror_.bypassed_files();
    for (Probe& probe : plan_.probes) {
      if (probe.is_inserted() && files.contains(probe.file)) {
        probe.failure = "its file is included by a path that cannot be redirected; reach it through -I";
      }
    }
  }

  const CommandLine& command_;
  Plan& plan_;
  Mirror mirror_;
  std::string trial_object_;
};

// Most files have nothing chosen, and for a small one the preprocessor costs half as much as compiling.
Preprocessed examine(const CommandLine& command, const Selection& selection) {
  if (auto vocabulary = skim(command, selection.roots);
      vocabulary && !may_need_probes(*vocabulary, selection)) {
    return {.vocabulary = std::move(*vocabulary)};
  }
  return preprocess(command, selection.roots, Dependencies::write);
}

// With no state folder there is no later step to say these things.
void report_now(const Plan& plan) {
  const Report report = summarize({plan}, std::nullopt);
  for (const Skipped& function : report.skipped) {
    base::print_warning(describe(function));
  }
  if (const auto errors = expression_errors({plan}, std::nullopt); !errors.empty()) {
    remove_product(plan.product);
    throw Error(errors.front());
  }
}

}  // namespace

int run_as_is(const Invocation& invocation) {
  return base::run_process({.arguments = invocation.words,
                            .directory = invocation.directory,
                            .output = base::Stream::inherit,
                            .errors = base::Stream::inherit,
                            .inherit_input = true})
      .status;
}

int compile_wrapper(const CommandLine& command, const std::string& code,
                    const std::filesystem::path& object) {
  const std::filesystem::path source = std::filesystem::path(object).replace_extension(".c");
  write_file(source, code);
  std::vector<std::string> words = command.compiler;
  for (const Argument& argument : command.arguments) {
    if (argument.flag.starts_with("-m") || argument.flag.starts_with("--target") ||
        argument.flag == "-target") {
      append(words, argument.words);
    }
  }
  append(words, {"-w", "-O2", "-fPIC", "-c", "-o", object, "-x", "c", source});
  return run_as_is({words, command.directory});
}

int compile(const Invocation& invocation, const std::string& product, const Settings& settings) {
  const CommandLine command(invocation);
  const Preprocessed unit = examine(command, settings.selection);
  Plan plan = make_plan(command, unit, settings.selection);
  plan.product = product;

  const bool keeps_plan = !settings.state_folder.empty();
  std::filesystem::path scratch_path;
  if (keeps_plan) {
    // Saved first too, so that no object ever exists with an older plan or none.
    save_plan(plan, settings.state_folder);
    scratch_path = plan_file(plan, settings.state_folder).replace_extension(".work");
  }
  const std::vector<Probe> planned = plan.probes;
  int status = 0;
  if (plan.inserted_probes().empty()) {
    status = run_as_is(invocation);
  } else {
    const ScratchFolder scratch(scratch_path);
    status = EditedCompilation(command, unit, plan, scratch.path()).run(invocation);
  }
  if (status != 0) {
    return status;
  }
  if (!plan.parse_error.empty()) {
    base::print_warning(parse_warning(plan));
  }
  if (!keeps_plan) {
    report_now(plan);
  } else if (plan.probes != planned) {
    save_plan(plan, settings.state_folder);
  }
  return 0;
}

}  // namespace pprofkit::instrument
