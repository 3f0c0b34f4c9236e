add_executable(solar_system solar_system.cc)
orrery_target(solar_system)
target_link_libraries(solar_system PRIVATE orrery::client)

add_executable(flock flock.cc)
orrery_target(flock)
target_link_libraries(flock PRIVATE orrery::server)

add_executable(flock_viewer flock_viewer.cc)
orrery_target(flock_viewer)
target_link_libraries(flock_viewer PRIVATE orrery::client)

add_executable(arena_bot arena/bot.cc)
orrery_target(arena_bot)
target_link_libraries(arena_bot PRIVATE orrery::client)
