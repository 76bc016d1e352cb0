# Kernels a CPU second, tools included.

# campaign KERNELS OPTION...
campaign() {
  rm -rf "$work/campaign"
  measure "$warpcheck" fuzz --config none --out "$work/campaign" -j 1 --cases "$@"
  echo "fuzz --cases $*: $(ratio "$1" "$cpu") kernels a second, $((peak / 1024)) MiB"
}

# fresh_campaign CORES
fresh_campaign() {
  rm -rf "$work/campaign"
  measure "$warpcheck" fuzz --config none --out "$work/campaign" -j "$1" --compiler llc-22 --time 2m
  echo "fresh, on llc 22 with -j $1: $(grep -o 'the campaign ran [^,]*\|reduction took [^"]*' "$work/campaign/report.json" | paste -sd ';')"
}

campaign 10000 --ptxas none
campaign 5000
campaign 500 --assemble
campaign 3000 --compiler llc-22 --known corpus/known-issues.toml --opt 2
campaign 3000 --compiler llc-22 --known corpus/known-issues.toml
fresh_campaign 1
fresh_campaign 2
