# The imported targets, for a build tree and for an installed one. Pass GLOBAL last for the former.
function(graflow_define_targets lib_dir include_dir soname bare_metal)
  add_library(graflow::static STATIC IMPORTED ${ARGN})
  set_target_properties(graflow::static PROPERTIES IMPORTED_LOCATION ${lib_dir}/libgraflow.a)
  target_include_directories(graflow::static INTERFACE ${include_dir})
  # The archive is one object, so this is what leaves out the systems that a program does not use.
  target_link_options(graflow::static INTERFACE LINKER:--gc-sections)

  set(default graflow::static)
  if(bare_metal)
    target_compile_definitions(graflow::static INTERFACE GRAFLOW_BARE_METAL)
  else()
    target_link_libraries(graflow::static INTERFACE m pthread ${CMAKE_DL_LIBS})
    add_library(graflow::shared SHARED IMPORTED ${ARGN})
    set_target_properties(graflow::shared PROPERTIES
      IMPORTED_LOCATION ${lib_dir}/${soname} IMPORTED_SONAME ${soname})
    target_include_directories(graflow::shared INTERFACE ${include_dir})
    if(BUILD_SHARED_LIBS)
      set(default graflow::shared)
    endif()
  endif()
  add_library(graflow::graflow INTERFACE IMPORTED ${ARGN})
  target_link_libraries(graflow::graflow INTERFACE ${default})
endfunction()
