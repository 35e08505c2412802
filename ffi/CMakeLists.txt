# Builds the C library with cargo, and defines graflow::static, graflow::shared (on hosts) and
# graflow::graflow, which is the shared one if BUILD_SHARED_LIBS is set and else the static one.
cmake_minimum_required(VERSION 3.20)

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/../Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(graflow VERSION ${version} LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(cmake/rust-target.cmake)

find_program(GRAFLOW_CARGO cargo HINTS $ENV{HOME}/.cargo/bin REQUIRED)
set(GRAFLOW_TARGET_DIR ${PROJECT_BINARY_DIR}/cargo CACHE PATH "Where cargo builds")

set(lib_dir ${PROJECT_BINARY_DIR}/lib)
set(include_dir ${PROJECT_SOURCE_DIR}/include)
# Before 1.0 a minor version may change the ABI.
set(soname libgraflow.so.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set(libraries ${lib_dir}/libgraflow.a)

if(GRAFLOW_RUST_TARGET MATCHES "-none")
  set(bare_metal TRUE)
  set(profile firmware)
  set(kinds --crate-type staticlib)
  set(pc_cflags -DGRAFLOW_BARE_METAL)
else()
  set(bare_metal FALSE)
  set(profile release)
  set(kinds --crate-type staticlib,cdylib -- -Clink-arg=-Wl,-soname,${soname})
  set(pc_private "-lm -lpthread -ldl")
  list(APPEND libraries ${lib_dir}/${soname})
endif()
if(GRAFLOW_RUST_TARGET)
  list(PREPEND kinds --target ${GRAFLOW_RUST_TARGET})
  if(NOT bare_metal)
    list(APPEND kinds -Clinker=${CMAKE_C_COMPILER})
  endif()
endif()
set(built ${GRAFLOW_TARGET_DIR}/${GRAFLOW_RUST_TARGET}/${profile}/libgraflow_ffi)

# Cargo knows what is out of date, so it always runs, and the steps below follow its output.
add_custom_target(graflow_cargo
  COMMAND ${GRAFLOW_CARGO} rustc --locked -p graflow-ffi --profile ${profile}
          --target-dir ${GRAFLOW_TARGET_DIR} ${kinds}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  BYPRODUCTS ${built}.a
  USES_TERMINAL VERBATIM)

# A Rust archive carries its own sqrtf, memcpy and more, which would replace the program's. So it
# becomes one object in which only graflow_* is visible. Unused parts still drop out at link time.
file(MAKE_DIRECTORY ${lib_dir})
if(NOT bare_metal)
  set(copy_shared COMMAND ${CMAKE_COMMAND} -E copy ${built}.so ${soname}
                  COMMAND ${CMAKE_COMMAND} -E create_symlink ${soname} libgraflow.so)
endif()
add_custom_command(OUTPUT ${libraries}
  COMMAND ${CMAKE_LINKER} -r --unique --force-group-allocation --whole-archive ${built}.a -o graflow.o
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=graflow_* --strip-debug
          --remove-section=.llvmbc --remove-section=.llvmcmd graflow.o
  COMMAND ${CMAKE_AR} rcs libgraflow.a graflow.o
  ${copy_shared}
  WORKING_DIRECTORY ${lib_dir}
  DEPENDS graflow_cargo ${built}.a
  VERBATIM)
add_custom_target(graflow_libraries ALL DEPENDS ${libraries})

include(cmake/targets.cmake)
graflow_define_targets(${lib_dir} ${include_dir} ${soname} ${bare_metal} GLOBAL)
add_dependencies(graflow::static graflow_libraries)
if(NOT bare_metal)
  add_dependencies(graflow::shared graflow_libraries)
  install(FILES ${lib_dir}/libgraflow.so DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/graflow)
configure_package_config_file(cmake/graflowConfig.cmake.in graflowConfig.cmake
  INSTALL_DESTINATION ${cmake_dir} PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(graflowConfigVersion.cmake COMPATIBILITY SameMinorVersion)
file(RELATIVE_PATH pc_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/graflow.pc.in graflow.pc @ONLY)

install(FILES ${libraries} DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY ${include_dir}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${PROJECT_BINARY_DIR}/graflow.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES cmake/targets.cmake ${PROJECT_BINARY_DIR}/graflowConfig.cmake
              ${PROJECT_BINARY_DIR}/graflowConfigVersion.cmake DESTINATION ${cmake_dir})
