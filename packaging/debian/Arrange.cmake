# CPack runs this on the installed files, before it packs them: what Debian does differently from other prefixes.
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)

file(REMOVE_RECURSE ${share}/modulefiles)
file(RENAME ${share}/doc/sonde/LICENSE ${share}/doc/sonde/copyright)
if(EXISTS ${share}/man)
    file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
    execute_process(COMMAND gzip -9 --no-name --recursive ${share}/man COMMAND_ERROR_IS_FATAL ANY)
endif()
# Whatever the builder's umask.
execute_process(COMMAND chmod -R u+w,go-w,a+rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
