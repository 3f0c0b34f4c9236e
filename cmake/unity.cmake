# Most of a compiler's time goes on the headers and templates that all files share. So the sources of
# a folder are compiled together, as a few units. CMake's own unity build knows no folders, and
# leaves out each file that has options of its own.

# orrery_optimise(LEVEL PATTERN...): in an optimised build, these sources get -O<LEVEL>.
function(orrery_optimise level)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set_source_files_properties(${sources} PROPERTIES
    COMPILE_OPTIONS $<$<CONFIG:Release,RelWithDebInfo>:-O${level}>)
endfunction()

# orrery_unite(TARGET MOST): a unit has up to MOST files, with the same folder and options. An edit
# recompiles its whole unit, so MOST is chosen to keep that under 20 seconds. Call it last.
function(orrery_unite target most)
  if(NOT ORRERY_UNITY)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cc$")
  # Generated files share file-local names, which change with protoc. Only 3.21's are renamed below.
  if(NOT Protobuf_VERSION MATCHES "^3\\.21\\.")
    list(FILTER sources EXCLUDE REGEX "\\.pb\\.cc$")
  endif()
  set(groups)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    get_source_file_property(options ${source} COMPILE_OPTIONS)
    string(MD5 group "${folder} ${options}")
    list(APPEND groups ${group})
    list(APPEND ${group}_sources ${source})
    set(${group}_name ${name})
    set(${group}_options ${options})
  endforeach()
  list(REMOVE_DUPLICATES groups)

  foreach(group IN LISTS groups)
    list(LENGTH ${group}_sources left)
    while(left GREATER 1)
      math(EXPR units "(${left} + ${most} - 1) / ${most}")
      math(EXPR count "(${left} + ${units} - 1) / ${units}")
      math(EXPR left "${left} - ${count}")
      list(SUBLIST ${group}_sources ${left} ${count} members)
      list(GET members 0 first)
      cmake_path(GET first STEM first)
      set(unit ${CMAKE_CURRENT_BINARY_DIR}/${target}-units/${${group}_name}.${first}.cc)
      list(TRANSFORM members REPLACE ".+" "#include \"\\0\"\n" OUTPUT_VARIABLE lines)
      # protoc gives the same two names to each file's tables.
      list(TRANSFORM lines REPLACE "^.*/([a-z_]+)\\.pb\\.cc.*" "\
#define schemas \\1_schemas
#define file_default_instances \\1_instances
\\0#undef schemas
#undef file_default_instances
")
      string(JOIN "" text ${lines})
      file(CONFIGURE OUTPUT ${unit} CONTENT "@text@" @ONLY)
      target_sources(${target} PRIVATE ${unit})
      set_source_files_properties(${members} PROPERTIES HEADER_FILE_ONLY ON)
      if(${group}_options)
        set_source_files_properties(${unit} PROPERTIES COMPILE_OPTIONS "${${group}_options}")
      endif()
    endwhile()
  endforeach()
endfunction()
