#include "cli/service_options.hpp"

#include <algorithm>
#include <cctype>

#include "base/environment.hpp"
#include "base/format.hpp"

namespace pprofkit::cli {
namespace {

std::string variable_for(const std::string& name) {
  std::string variable = "PPROFKIT_" + name;
  std::ranges::transform(variable, variable.begin(), [](char c) { return c == '-' ? '_' : std::toupper(c); });
  return variable;
}

void add_labels(exports::PushOptions& push, const std::string& text) {
  std::string key;
  for (const std::string& part : base::split(text, ',')) {
    const std::size_t equals = part.find('=');
    if (equals != std::string::npos && equals > 0) {
      key = base::trim(part.substr(0, equals));
      push.labels[key] = part.substr(equals + 1);
    } else if (!key.empty()) {
      push.labels[key] += "," + part;
    } else {
      throw Error("expected KEY=VALUE, not '" + text + "'");
    }
  }
}

exports::PushApi parse_api(const std::string& text) {
  if (text != "push" && text != "ingest") {
    throw Error("expected push or ingest, not '" + text + "'");
  }
  return text == "push" ? exports::PushApi::push : exports::PushApi::ingest;
}

void append(std::vector<Option>& options, const std::string& group, std::vector<Option> more) {
  for (Option& option : more) {
    option.group = group;
    if (option.environment.empty()) {
      option.environment = variable_for(option.name);
    }
    options.push_back(std::move(option));
  }
}

}  // namespace

std::vector<Option> upload_options(exports::PushOptions& push, const std::string& prefix) {
  push.password = base::environment_variable("PPROFKIT_PUSH_PASSWORD").value_or("");
  push.token = base::environment_variable("PPROFKIT_PUSH_TOKEN").value_or("");
  std::vector<Option> options{
      {.name = "api",
       .value_name = "API",
       .help = "push (the default), or ingest for the older /ingest route.",
       .target = [&push](const std::string& text) { push.api = parse_api(text); },
       .choices = {"push", "ingest"}},
      {.name = "label",
       .value_name = "KEY=VALUE,...",
       .help = "Put these labels on every series. Repeatable.",
       .target = [&push](const std::string& text) { add_labels(push, text); }},
      {.name = "drop-label",
       .value_name = "KEY,...",
       .help = "Leave these sample labels out. Repeatable.",
       .target =
           [&push](const std::string& text) {
             std::ranges::copy(base::split(text, ','),
                               std::inserter(push.dropped_labels, push.dropped_labels.end()));
           }},
      {.name = "max-label-values",
       .value_name = "N",
       .help = "Merge a label's values after the first N as (other). Default 100.",
       .target = positive_target(&push.max_label_values)},
      {.name = "all-trace-ids",
       .help = "Keep every value of the label trace_id. This is safe from Pyroscope 2.1 on.",
       .target = &push.all_trace_ids},
      {.name = "tenant", .value_name = "ID", .help = "Send this as X-Scope-OrgID.", .target = &push.tenant},
      {.name = "user",
       .value_name = "NAME",
       .help = "The user name for HTTP basic authentication.",
       .target = &push.user},
      {.name = "password-file",
       .value_name = "FILE",
       .help = "Read the password from this file instead of PPROFKIT_PUSH_PASSWORD.",
       .target = &push.password_file},
      {.name = "token-file",
       .value_name = "FILE",
       .help = "Read a bearer token from this file instead of PPROFKIT_PUSH_TOKEN.",
       .target = &push.token_file},
      {.name = "ca-file",
       .value_name = "FILE",
       .help = "Trust the certificates in this PEM file instead of the system's.",
       .target = &push.ca_file},
      {.name = "timeout",
       .value_name = "TIME",
       .help = "The time limit for one request. Default 10s.",
       .target = positive_target(&push.timeout)},
  };
  for (Option& option : options) {
    option.environment = variable_for("push-" + option.name);
    option.name.insert(0, prefix);
  }
  options.insert(options.begin(), {.name = "service",
                                   .value_name = "NAME",
                                   .help = "The service name that Pyroscope stores the profiles under.",
                                   .environment = "PPROFKIT_SERVICE",
                                   .target = &push.service});
  return options;
}

std::vector<Option> service_options(exports::ServiceOptions& services) {
  exports::ListenOptions& listen = services.listen;
  exports::PushOptions& push = services.push;
  listen.token = base::environment_variable("PPROFKIT_LISTEN_TOKEN").value_or("");
  std::vector<Option> options;
  append(
      options, "Live endpoints",
      {{.name = "listen",
        .value_name = "HOST:PORT",
        .help = "Serve /debug/pprof/ at this address. :PORT listens on localhost only, and port 0 picks a "
                "free port.",
        .target = [&listen](const std::string& text) { listen.address = net::parse_listen_address(text); }},
       {.name = "listen-token-file",
        .value_name = "FILE",
        .help = "Require the bearer token in this file, or else the one in PPROFKIT_LISTEN_TOKEN. A token is "
                "required unless the address is localhost or you give --listen-without-token.",
        .target = &listen.token_file},
       {.name = "listen-without-token",
        .help = "Allow other machines to connect without a token.",
        .target = &listen.without_token}});
  append(options, "Continuous files",
         {{.name = "every",
           .value_name = "TIME",
           .help = "Also write a profile for each interval of this length, such as 10s.",
           .target = positive_target(&services.every)},
          {.name = "keep-size",
           .value_name = "SIZE",
           .help = "Remove the oldest interval files beyond this size. Default 1GB; 0 for no limit.",
           .target = bytes_target(&services.retention.max_bytes)},
          {.name = "keep-for",
           .value_name = "TIME",
           .help = "Remove interval files older than this. Default 7d; 0 for no limit.",
           .target = &services.retention.max_age}});
  const std::string uploads = "Uploads to Pyroscope";
  append(options, uploads,
         {{.name = "push",
           .value_name = "URL",
           .help = "Upload each interval (15s without --every) to this server.",
           .target = &push.url}});
  append(options, uploads, upload_options(push, "push-"));
  append(options, uploads,
         {{.name = "push-spool",
           .value_name = "DIR",
           .help = "Keep unsent uploads here. Default: spool/ in the output folder.",
           .target = &push.spool},
          {.name = "push-spool-size",
           .value_name = "SIZE",
           .help = "Drop the oldest unsent uploads beyond this size. Default 256MB.",
           .target = bytes_target(&push.spool_bytes)},
          {.name = "push-retry-for",
           .value_name = "TIME",
           .help = "Keep sending for this long after the program ends. Default 5s.",
           .target = positive_target(&push.patience)}});
  return options;
}

}  // namespace pprofkit::cli
