# Writes to OUTPUT a C string of VERSION and a digest of the files in SOURCES.

foreach(source ${SOURCES})
  file(SHA256 ${source} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
file(WRITE ${OUTPUT} "\"bquant ${VERSION}, ${digest}\"\n")
