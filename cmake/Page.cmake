# Puts the viewer's page into PAGE_DIR, and sets PAGE_FILES if it can. Packages go into the build folder.
set(PAGE_DIR ${PROJECT_BINARY_DIR}/page)
set(page_source ${PROJECT_SOURCE_DIR}/web)
set(page_names index.html viewer.js viewer.css LICENSE.preact)
list(TRANSFORM page_names PREPEND ${PAGE_DIR}/ OUTPUT_VARIABLE page_files)

# The tests take the page's files to mean that there is a viewer.
function(leave_out_viewer cause)
    file(REMOVE ${page_files})
    sonde_leave_out(VIEWER "sonde will have no viewer" "${cause}")
endfunction()

pkg_check_modules(MICROHTTPD IMPORTED_TARGET libmicrohttpd>=0.9.59)
if(NOT SONDE_WITH_VIEWER OR NOT MICROHTTPD_FOUND)
    leave_out_viewer("libmicrohttpd was not found (Debian: libmicrohttpd-dev)")
    return()
endif()

# The source archive brings the page ready made.
if(EXISTS ${page_source}/built)
    foreach(name IN LISTS page_names)
        configure_file(${page_source}/built/${name} ${PAGE_DIR}/${name} COPYONLY)
    endforeach()
    set(PAGE_FILES ${page_files})
    add_custom_target(page)
    return()
endif()

set(page_esbuild ${PAGE_DIR}/node_modules/.bin/esbuild)

foreach(name package.json package-lock.json .npmrc)
    configure_file(${page_source}/${name} ${PAGE_DIR}/${name} COPYONLY)
endforeach()
find_program(NPM_PROGRAM npm)
set(page_failure "npm was not found (Debian: npm); the source archive needs none")
if(EXISTS ${page_esbuild} AND NOT ${PAGE_DIR}/package-lock.json IS_NEWER_THAN ${PAGE_DIR}/node_modules/.package-lock.json)
    set(page_failure "")
elseif(NPM_PROGRAM)
    execute_process(COMMAND ${NPM_PROGRAM} ci --omit=dev --prefer-offline --fetch-retries=1 WORKING_DIRECTORY ${PAGE_DIR}
        TIMEOUT 180 RESULT_VARIABLE npm_status OUTPUT_QUIET ERROR_VARIABLE npm_errors)
    set(page_failure "")
    if(NOT npm_status EQUAL 0)
        set(page_failure "npm could not install the packages in web/package.json:\n${npm_errors}")
    endif()
endif()
if(page_failure)
    leave_out_viewer("${page_failure}")
    return()
endif()

file(GLOB_RECURSE page_inputs CONFIGURE_DEPENDS ${page_source}/src/*)
set(PAGE_FILES ${page_files})
add_custom_command(OUTPUT ${PAGE_FILES}
    COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${PAGE_DIR}/node_modules
        ${page_esbuild} src/viewer.tsx --bundle --minify --format=esm --target=es2022 --log-level=warning --outdir=${PAGE_DIR}
    COMMAND ${CMAKE_COMMAND} -E copy src/index.html ${PAGE_DIR}
    COMMAND ${CMAKE_COMMAND} -E copy ${PAGE_DIR}/node_modules/preact/LICENSE ${PAGE_DIR}/LICENSE.preact
    COMMAND ${CMAKE_COMMAND} -E touch ${PAGE_FILES}
    WORKING_DIRECTORY ${page_source}
    DEPENDS ${page_inputs} ${PAGE_DIR}/package-lock.json
    COMMENT "Bundling the viewer's page" VERBATIM)
add_custom_target(page DEPENDS ${PAGE_FILES})
