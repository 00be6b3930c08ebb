#include "export/stand_in.hpp"

#include <netinet/in.h>
#include <re2/re2.h>
#include <unistd.h>

#include <deque>
#include <optional>
#include <utility>

#include <pprofkit/profile/file.hpp>

#include "base/threads.hpp"
#include "export/stand_in_rules.hpp"
#include "net/server.hpp"

namespace pprofkit::test {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double bytes_per_second = 4e6;
constexpr double burst_bytes = 2e6;

// The file of that field, read without the uploader's code for forms.
std::optional<std::string> form_file(const net::HttpRequest& request, const std::string& field) {
  std::string boundary;
  std::string content;
  RE2::FullMatch(request.headers.get("Content-Type"), "multipart/form-data; boundary=(.+)", &boundary);
  const RE2 part(R"((?s)Content-Disposition: form-data; name=")" + field +
                     R"("; filename="[^"]+".*?\r\n\r\n(.*?)\r\n--)" + RE2::QuoteMeta(boundary),
                 RE2::Latin1);
  return !boundary.empty() && RE2::PartialMatch(request.body, part, &content) ? std::optional(content)
                                                                              : std::nullopt;
}

Submission read_ingest_request(const net::HttpRequest& request) {
  const net::Parameters& query = request.parameters;
  const std::optional<std::string> in_form = form_file(request, "profile");
  if (query.get("format") != (in_form ? "" : "pprof")) {
    throw Rejection(422, "the body is not what the format says");
  }
  if (form_file(request, "prev_profile")) {
    throw Rejection(422, "prev_profile is not supported");
  }
  Submission submission = read_ingest(query.get("name"), query.get("from"), in_form.value_or(request.body));
  submission.labels["pyroscope_spy"] = query.contains("spyName") ? query.get("spyName") : "unknown";
  return submission;
}

net::HttpResponse error_answer(int status, const std::string& message, const std::string& retry_after = "") {
  return {status,
          "application/json",
          R"({"code":"error","message":")" + message + "\"}",
          {{"Retry-After", retry_after}}};
}

}  // namespace

class StandIn::State {
 public:
  explicit State(Options chosen)
      : options(std::move(chosen)), port_holder_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (::bind(port_holder_, reinterpret_cast<sockaddr*>(&address), size) != 0) {
      throw Error("cannot bind a port on loopback");
    }
    const int on = 1;
    ::setsockopt(port_holder_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    ::getsockname(port_holder_, reinterpret_cast<sockaddr*>(&address), &size);
    port = ntohs(address.sin_port);
    listen();
  }

  ~State() {
    ending_.set();
    stop();
    ::close(port_holder_);
  }

  void listen() {
    const net::TlsIdentity tls =
        options.key.empty() ? net::TlsIdentity()
                            : net::TlsIdentity{read_file(options.certificate), read_file(options.key)};
    server_.emplace(net::ListenAddress{.port = port}, std::bind_front(&State::handle, this), tls);
    server_->start();
  }

  void stop() { server_.reset(); }

  Options options;
  int port = 0;
  std::mutex mutex;
  std::deque<Fault> faults;
  std::vector<Received> received;
  std::map<std::string, std::int64_t> totals;
  std::set<LabelMap> series;
  std::size_t copies = 0;
  std::vector<Clock::time_point> request_times;
  std::vector<std::string> refusals;

 private:
  net::HttpResponse handle(const net::HttpRequest& request) {
    if (request.method != "POST" ||
        !RE2::FullMatch(request.path, R"(/push\.v1\.PusherService/Push|(/pyroscope)?/ingest)")) {
      return {.status = 404};
    }
    std::unique_lock lock(mutex);
    request_times.push_back(Clock::now());
    if (!faults.empty()) {
      const Fault fault = faults.front();
      faults.pop_front();
      if (fault.stores) {
        store(request);
        unanswered_ = request.query + request.body;
      }
      lock.unlock();
      if (fault.status == 0) {
        ending_.wait_until(Clock::now() + std::chrono::minutes(5));
      }
      return error_answer(fault.status == 0 ? 504 : fault.status, fault.message, fault.retry_after);
    }
    try {
      if (request.query + request.body == unanswered_) {
        ++copies;
      } else {
        store(request);
      }
      return {};
    } catch (const Rejection& rejection) {
      refusals.emplace_back(rejection.what());
      return error_answer(rejection.status, rejection.what());
    }
  }

  void store(const net::HttpRequest& request) {
    const std::string tenant = request.headers.get("X-Scope-OrgID");
    if (request.headers.get("Authorization") != options.authorization) {
      throw Rejection(401, "wrong credentials: " + request.headers.get("Authorization"));
    }
    if (options.needs_tenant && tenant.empty()) {
      throw Rejection(401, "no org id");
    }
    const bool is_push = request.path.starts_with("/push");
    if (is_push && request.headers.get("Content-Type") != "application/proto") {
      throw Rejection(415, "not application/proto");
    }
    for (Submission& submission :
         is_push ? read_push(request.body) : std::vector{read_ingest_request(request)}) {
      admit(submission, is_push ? 400 : 422);
      for (std::size_t column = 0; column < submission.profile.sample_types.size(); ++column) {
        totals[submission.profile.sample_types[column].type] += submission.profile.total(column);
      }
      if (options.keeps_profiles) {
        received.push_back(
            {is_push ? "push" : "ingest", tenant, submission.labels, std::move(submission.profile)});
      }
    }
  }

  void admit(const Submission& submission, int failure_status) {
    std::set<LabelMap> added = check_submission(submission, failure_status);
    std::erase_if(added, [&](const LabelMap& labels) { return series.contains(labels); });
    if (series.size() + added.size() > 5000) {
      throw Rejection(failure_status, "over 5000 active series");
    }
    const std::chrono::duration<double> idle =
        request_times.back() - std::exchange(refilled_, request_times.back());
    allowance_ = std::min(burst_bytes, allowance_ + idle.count() * bytes_per_second);
    if (static_cast<double>(submission.bytes) > allowance_) {
      throw Rejection(429, "the ingestion rate limit is exceeded");
    }
    if (!moments_.emplace(submission.labels, submission.profile.time_nanos / 1'000'000).second) {
      throw Rejection(failure_status, "this series already has a profile of that millisecond");
    }
    allowance_ -= static_cast<double>(submission.bytes);
    series.merge(added);
  }

  int port_holder_;
  std::optional<net::HttpServer> server_;
  base::StopSignal ending_;
  std::string unanswered_;
  double allowance_ = burst_bytes;
  Clock::time_point refilled_ = Clock::now();
  std::set<std::pair<LabelMap, std::int64_t>> moments_;
};

StandIn::StandIn() : StandIn(Options()) {}
StandIn::StandIn(Options options) : state_(std::make_unique<State>(std::move(options))) {}
StandIn::~StandIn() = default;

std::string StandIn::url() const {
  return (state_->options.certificate.empty() ? "http://127.0.0.1:" : "https://127.0.0.1:") +
         std::to_string(state_->port);
}

void StandIn::go_away() {
  state_->stop();
}

void StandIn::come_back() {
  state_->listen();
}

void StandIn::fail_next(const std::vector<Fault>& faults) {
  const std::lock_guard lock(state_->mutex);
  state_->faults.assign(faults.begin(), faults.end());
}

std::vector<StandIn::Received> StandIn::received() const {
  const std::lock_guard lock(state_->mutex);
  return state_->received;
}

std::int64_t StandIn::total(const std::string& sample_type) const {
  const std::lock_guard lock(state_->mutex);
  return state_->totals[sample_type];
}

std::size_t StandIn::series_count() const {
  const std::lock_guard lock(state_->mutex);
  return state_->series.size();
}

std::size_t StandIn::copy_count() const {
  const std::lock_guard lock(state_->mutex);
  return state_->copies;
}

std::vector<Clock::time_point> StandIn::request_times() const {
  const std::lock_guard lock(state_->mutex);
  return state_->request_times;
}

std::vector<std::string> StandIn::refusals() const {
  const std::lock_guard lock(state_->mutex);
  return state_->refusals;
}

}  // namespace pprofkit::test
