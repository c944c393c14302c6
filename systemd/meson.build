configure_file(
  input: 'nodelagd.service.in',
  output: 'nodelagd.service',
  configuration: {'sbindir': prefix / get_option('sbindir')},
  install_dir: get_option('systemd_unit_dir'))
install_data('nodelag.sysusers', rename: 'nodelag.conf', install_dir: get_option('sysusers_dir'))
