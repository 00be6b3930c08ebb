#include "parse/protocol.hpp"

#include "select/cbor.hpp"

namespace pprofkit::instrument {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Alias, name, optional_prefix)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, name, types, is_dependent, is_pack)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Function, name, aliases, file, line, end_line, offset, obstacle,
                                   parameters, enumerated_parameters, is_const, is_marked, is_main, coroutine,
                                   class_name, returns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ParseRequest, arguments, selection, project_files, replaced_files, is_cxx,
                                   skips_parse, has_marker, has_coroutines, list_all)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ParseResult, functions, enumerations, hidden_lines, first_error,
                                   is_cut_short, is_unread)

std::string encode(const ParseRequest& request) {
  return to_cbor(request);
}

std::string encode(const ParseResult& result) {
  return to_cbor(result);
}

ParseRequest decode_parse_request(const std::string& bytes) {
  return nlohmann::json::from_cbor(bytes).get<ParseRequest>();
}

ParseResult decode_parse_result(const std::string& bytes) {
  return nlohmann::json::from_cbor(bytes).get<ParseResult>();
}

}  // namespace pprofkit::instrument
