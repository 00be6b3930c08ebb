# cmake -DPAGE=<folder> -DTEMPLATE=<file> -DOUTPUT=<file.cpp> -P embed_page.cmake
#
# Makes one HTML file of the page's modules and styles, as a C++ string. The modules stay as they are written:
# an import map gives each a data: address, which a browser also loads when the page is a local file.
cmake_minimum_required(VERSION 3.24)

file(GLOB_RECURSE modules RELATIVE "${PAGE}" "${PAGE}/*.js")
set(imports "")
set(statements "")
set(separator "")
foreach(module IN LISTS modules)
  file(READ "${PAGE}/${module}" code)
  string(APPEND code "//# sourceURL=pprofkit/${module}")
  string(REPLACE "%" "%25" code "${code}")
  string(REPLACE "\n" "%0A" code "${code}")
  string(REPLACE "\"" "%22" code "${code}")
  string(REPLACE "#" "%23" code "${code}")
  string(REPLACE "<" "%3C" code "${code}")
  string(REPLACE "\\" "%5C" code "${code}")
  string(APPEND imports "${separator}\n\"#page/${module}\": \"data:text/javascript;charset=utf-8,${code}\"")
  # Naming every module at once spares the browser finding them level by level.
  string(APPEND statements "import \"#page/${module}\";")
  set(separator ",")
endforeach()

file(GLOB sheets "${PAGE}/style/*.css")
set(styles "")
foreach(sheet IN LISTS sheets)
  file(READ "${sheet}" rules)
  string(APPEND styles "${rules}")
endforeach()

string(SHA1 nonce "${imports}")
file(READ "${TEMPLATE}" page)
string(CONFIGURE "${page}" page @ONLY)
file(WRITE "${OUTPUT}" "#include <string_view>

namespace pprofkit::viewer {

std::string_view empty_page() {
  return R\"pprofkit(${page})pprofkit\";
}

}  // namespace pprofkit::viewer
")
