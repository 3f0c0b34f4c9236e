# What every target of this project has in common.
function(orrery_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wno-missing-field-initializers
    $<$<BOOL:${ORRERY_WERROR}>:-Werror>)
  # GCC 12 raises the first two inside its own std::string and std::variant. The third takes a source
  # that a unit includes for a header.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-maybe-uninitialized -Wno-subobject-linkage)
    # GCC otherwise spends a tenth of its time collecting garbage.
    target_compile_options(${target} PRIVATE --param=ggc-min-heapsize=1000000)
    # It merges functions of different types that look alike, and then warns of their bounds.
    target_compile_options(${target} PRIVATE -fno-ipa-icf)
  endif()
endfunction()

# For the parts that stand on the core: they don't see its storage (see orrery/reader.h).
function(orrery_hide_storage target)
  target_compile_definitions(${target} PRIVATE ORRERY_INTERNAL_NO_INLINE_CALLS)
endfunction()

# A static library, orrery::<name>. Its public headers are in include/.
function(orrery_library name)
  set(target orrery_${name})
  add_library(${target} STATIC ${ARGN})
  add_library(orrery::${name} ALIAS ${target})
  orrery_target(${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  # Without this, position-independent code can't inline one of its own functions into another.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  target_include_directories(${target} PRIVATE src)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  endif()
endfunction()
