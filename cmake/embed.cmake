# cmake -DFOLDER=... -DOUTPUT=... -P embed.cmake
# Writes the definition of ExplorerFiles, from the files of a folder. Without FOLDER there are none.
set(files)
if(FOLDER)
  file(GLOB files ${FOLDER}/*)
endif()
list(LENGTH files count)
set(entries)
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(MD5 ${file} hash)
  file(SIZE ${file} size)
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND entries "      {\"${name}\", \"\\\"${hash}\\\"\", {\"${bytes}\", ${size}}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include <array>

#include \"http/pages.h\"

std::span<const orrery::server::StaticFile> orrery::server::ExplorerFiles() {
  static constexpr std::array<StaticFile, ${count}> kFiles = {{
${entries}  }};
  return kFiles;
}
")
