#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <pprofkit/profile/error.hpp>
#include <pprofkit/profile/profile.hpp>

// Pyroscope's rules for one upload. They share no code with the uploader.
namespace pprofkit::test {

class Rejection : public Error {
 public:
  Rejection(int http_status, const std::string& message) : Error(message), status(http_status) {}
  int status;
};

using LabelMap = std::map<std::string, std::string>;

struct Submission {
  LabelMap labels;
  profile::Profile profile;
  std::size_t bytes = 0;  // Not compressed.
};

// All throw Rejection.
std::vector<Submission> read_push(const std::string& body);
Submission read_ingest(const std::string& name, const std::string& from, const std::string& pprof);

// Returns the series that the submission adds to.
std::set<LabelMap> check_submission(const Submission& submission, int failure_status);

}  // namespace pprofkit::test
