# shellcheck shell=bash disable=SC2030,SC2031,SC2154
# Each topic prints one fact a line, and nothing of how a report is laid out.

# describe PREFIX FILES TOPIC: runs the topic in a copy of the stored files.
describe() (
  set -e
  export LC_ALL=C
  prefix=$1
  PATH=$prefix/bin:$PATH
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cp -r "$2"/. "$here/program" "$scratch"
  cd "$scratch"
  "topic_$3"
)

# stacks SOURCE MODE TYPE...
stacks() {
  for type in "${@:3}"; do
    pprofkit report --folded --mode "$2" --sample_index "$type" --tagroot "tenant,task,scope$([[ $2 != wall ]] || echo ,wait)" "$1" | sed "s/^/$1 $type /"
  done
}

# figures FORMAT: the numbers in that report of the run, with their units.
figures() {
  pprofkit report "--$1" run | grep -oE '\b[0-9][0-9.]*( (.?s|.?B)\b)?' | sed "s/^/$1 /" | sort -u
}

topic_run_folder() {
  stacks run cpu samples cpu
  stacks run mem alloc_objects alloc_space inuse_objects inuse_space peak_space
  stacks run wall wall
  pprofkit report --chrome run | jq -r '.traceEvents[] | "trace \(.ph) \(.name)"' | sort | uniq -c
  figures tasks
  figures states
  pprofkit report --summary run | grep -oE "limit: [0-9]+|shop.c:[0-9]+"
  pprofkit view -o page.html run >/dev/null
}

topic_continuous_folder() {
  stacks continuous cpu cpu
  stacks continuous mem alloc_space inuse_space
  pprofkit view -o page.html continuous >/dev/null
}

topic_baseline() {
  echo 'profiling_add_test(NAME gate MODE mem RUNS 1 CHECK_ARGS --json)' >>program/CMakeLists.txt
  cmake -S program -B build "-DCMAKE_PREFIX_PATH=$prefix" "-DPROFILING_BASELINE=$PWD/baseline" >&2
  ctest --test-dir build --verbose >log || cat log >&2
  grep -oE '"(passed|runs_before|before)":[^,]*' log | uniq
}

# A spool's file names start with the CRC-32 of the server's URL and the tenant, which gzip's trailer holds.
destination() {
  printf '%s\nteam' "$1" | gzip | tail -c 8 | od -An -N4 -tx4 | tr -d ' '
}

topic_spool() {
  node "$here/receive.js" >received &
  until url=$(grep -m1 ^http received); do
    kill -0 $!
    sleep 0.1
  done
  for file in spool/"$(destination http://127.0.0.1:4040)"-*; do
    mv "$file" "spool/$(destination "$url")-${file#*-}"
  done
  pprofkit push --timeout 120 --url "$url" --tenant team --spool spool >&2 || true
  kill $!
  tail -n +2 received
}

topic_selection() {
  sed -i "s|/srv/shop|$PWD/program|g" selection.json
  jq -n --arg folder "$PWD/program" --arg headers "$prefix/include" \
    '[{directory: $folder, file: "shop.c", arguments: ["cc", "-I", $headers, "-c", "shop.c"]}]' >compile_commands.json
  pprofkit-instrument list --selection selection.json -p . | sed "s|$PWD/||"
}

# Of the public functions that the installed headers declare.
topic_symbols() {
  nm -D --defined-only "$prefix/lib/libpprofkit.so" | grep -ow 'pprofkit_.*'
  sed '/^ private:/,/^};/d' "$prefix"/include/pprofkit/profile/*.hpp | grep -oE '(class|struct) \w+|\w+\(' | sed 's/.* //; s/(//' >declared
  nm -DC --defined-only "$prefix/lib/libpprofkit-profile.so" |
    sed -n 's/\[abi:cxx11\]//g; s/std::__cxx11::basic_string<char, [^>]*>, [^>]*> >/std::string/g; s/.* T pprofkit:://p' |
    awk 'NR == FNR { declared[$0]; next }
         { name = $0; gsub(/^profile::|~|\(.*/, "", name); count = split(name, parts, "::") }
         parts[1] in declared && parts[count] in declared' declared - | sort -u
}

# The headers' paths, and the size and alignment of each type that they define.
topic_types() {
  (cd "$prefix/include" && find -L pprofkit -type f -not -path '*/detail/*') | sort | tee headers
  {
    sed 's/.*/#include <&>/' headers
    printf '%s\n' '#include <cstdio>' 'namespace pprofkit::profile {} using namespace pprofkit; int main() {'
    while read -r header; do
      awk '/^namespace [a-z:]+ \{/ { space = $2 "::"; if (space ~ /detail/) space = "pprofkit::" }
           /^(typedef struct|struct|class) [A-Za-z_]+ [:{]/ && last !~ /^template/ {
             type = space ($1 == "typedef" ? $3 : $2)
             printf "std::printf(\"%s %%zu %%zu\\n\", sizeof(struct %s), alignof(struct %s));\n", type, type, type }
           { last = $0 }' "$prefix/include/$header"
    done <headers
    echo '}'
  } >sizes.cpp
  g++ -std=c++20 -I "$prefix/include" sizes.cpp -o sizes
  ./sizes
}

topic_flags() {
  for command in pprofkit\ {record,report,check,view,push,help} pprofkit-instrument; do
    $command --help | grep -oE '(^| |,)--?[a-zA-Z][a-zA-Z0-9_-]*|PPROFKIT_[A-Z_]+' | sed "s/^[ ,]*/$command /" | sort -u
  done
  # These work without being listed.
  pprofkit report --collapsed --show_bytes --mode mem run/mem.pprof | sed 's/^/hidden /'
  pprofkit view --diff_base run/mem.pprof -o page.html run/mem.pprof >/dev/null
}

# Each keyword comes where an unknown word is an error, and not after a list, which would take it in.
topic_cmake() {
  local count=0
  touch program/input
  echo 'add_test(NAME sale COMMAND shop)' >>program/CMakeLists.txt
  for words in 'ARGS a' 'WORKING_DIRECTORY .' 'ENVIRONMENT A=b' 'INPUT_FILE input' 'TEST sale' 'DEPENDS shop' 'FUNCTIONS a' \
    'EXCLUDE a' 'LABEL a b c' 'TASKS a' 'DURING a' 'LOAD true' 'READY_PORT 80 DURATION 1' 'READY_TIMEOUT 1 DURATION 1' \
    'RECORD_ARGS -q' 'BASELINE saved'; do
    echo "profiling_add(shop NAME other$((++count)) $words)"
  done | tee -a program/CMakeLists.txt
  for words in 'WORKLOAD shop' 'MODE mem' 'MAX_INCREASE 2%' 'RUNS 2' 'BASELINE saved' 'CHECK_ARGS --json'; do
    echo "profiling_add_test(NAME gate$((++count)) $words)"
  done | tee -a program/CMakeLists.txt
  echo 'add_executable(linked shop.c)
        target_link_libraries(linked Profiling::runtime Profiling::profile)' >>program/CMakeLists.txt
  cmake -S program -B build "-DCMAKE_PREFIX_PATH=$prefix" >&2
  cmake --build build --target help | grep -oE '[a-z-]*pprof-[a-z0-9-]*' | grep -v other
}
