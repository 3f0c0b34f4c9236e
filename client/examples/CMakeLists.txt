add_executable(solar_system solar_system.cc)
orrery_target(solar_system)
target_link_libraries(solar_system PRIVATE orrery::client)
