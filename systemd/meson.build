foreach unit : ['nodelagd.service', 'nodelag-clean@.service'] + (has_push ? ['nodelag-push.service'] : [])
  configure_file(
    input: unit + '.in',
    output: unit,
    configuration: {'bindir': prefix / get_option('bindir'), 'sbindir': prefix / get_option('sbindir')},
    install_dir: get_option('systemd_unit_dir'))
endforeach
install_data('nodelag-clean.socket', install_dir: get_option('systemd_unit_dir'))
install_data('nodelag.sysusers', rename: 'nodelag.conf', install_dir: get_option('sysusers_dir'))
install_data('nodelag.tmpfiles', rename: 'nodelag.conf', install_dir: get_option('tmpfiles_dir'))
